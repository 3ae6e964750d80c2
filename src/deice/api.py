"""The public names. `import deice` gives them all."""

from deice.journey.capture import capture
from deice.journey.demo import demo
from deice.journey.drop_in import ScriptOptions, reduce_files
from deice.journey.explain import Explanation, explain, group_by_bug
from deice.journey.lower import lower
from deice.journey.reduce import reduce
from deice.journey.replay import Replay, replay
from deice.journey.run import run
from deice.journey.xla import capture_module
from deice.model import BadInput, Check, DeiceError, Failure, Findings, NothingToDo, Options, Progress, Verdict

__all__ = [
    "BadInput",
    "Check",
    "DeiceError",
    "Explanation",
    "Failure",
    "Findings",
    "NothingToDo",
    "Options",
    "Progress",
    "Replay",
    "ScriptOptions",
    "Verdict",
    "capture",
    "capture_module",
    "demo",
    "explain",
    "group_by_bug",
    "lower",
    "reduce",
    "reduce_files",
    "replay",
    "run",
]
