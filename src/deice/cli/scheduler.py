"""The option that sends a command's tests to a cluster."""

import argparse


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run the tests on this trusted Dask cluster")
