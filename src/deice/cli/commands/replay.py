"""`deice replay`."""

import argparse

from deice.cli.arguments import Commands, add_command, count

ORDER = 40
CANNOT_TELL = 125  # As `git bisect run` reads it.


def register(commands: Commands) -> None:
    parser = add_command(
        commands, "replay", _replay, "does a case still fail, and how often?", "deice replay bug --runs 20"
    )
    parser.add_argument("case", metavar="CASE")
    parser.add_argument(
        "--runs",
        type=count,
        metavar="N",
        help="how often to run it (default: once, or until an intermittent failure shows)",
    )


def _replay(arguments: argparse.Namespace) -> int:
    from deice.cli.display import options_from, print_json
    from deice.journey.replay import replay
    from deice.model import Verdict

    with options_from(arguments) as options:
        result = replay(arguments.case, runs=arguments.runs, options=options)
    trial, rate = result.trial, result.findings.rate
    assert rate
    reason = trial.failure.summary() if trial.failure else trial.log.strip()
    sentences = {
        Verdict.SAME: f"It fails in the same way in {rate.failures} of {rate.runs} runs: {reason}",
        Verdict.PASS: f"It passes in {rate.runs} of {rate.runs} runs.",
        Verdict.UNTESTABLE: f"It cannot be tested: {reason}",
    }
    if arguments.json:
        print_json(result.findings)
    else:
        print(sentences.get(trial.verdict, f"It fails in another way: {reason}"))
    return {Verdict.SAME: 0, Verdict.PASS: 1}.get(trial.verdict, CANNOT_TELL)
