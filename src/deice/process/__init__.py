"""The only place that starts a process."""

from deice.process.run import Finished, run, usable_cores
from deice.process.scratch import scratch_folder

__all__ = ["Finished", "run", "scratch_folder", "usable_cores"]
