"""From IR under llc to the MIR that the failing machine pass is given."""

import re
from collections.abc import AsyncIterator
from pathlib import Path

from deice.model import Case, NothingToDo, Step
from deice.toolchains.llvm_tools import without_options
from deice.toolchains.lowering import output_of, run_with

_MACHINE_DUMP = re.compile(r"^# \*\*\* IR Dump Before .*\((\S+)\) \*\*\*:?\n# Machine code for function (.*?): ", re.M)
_LIMITS = re.compile(r"--?(?:(?:start|stop)-(?:before|after)|filetype|x$|x=)")
# MIR does not record every analysis, so a failure may need the few passes before its own.
STEPS_BACK = (1, 2, 3, 4, 6, 9, 14, 22)


async def to_mir(case: Case) -> AsyncIterator[Case]:
    if case.main.endswith(".mir"):
        return
    argv, name = without_options(case, _LIMITS), f"{Path(case.main).stem}.mir"
    dumps = _MACHINE_DUMP.findall((await run_with(case, [*argv, "-print-before-all", "-o", "/dev/null"]))[0].log)
    passes = [pass_ for pass_, function in dumps if function == dumps[-1][1]]
    if not passes or re.search(r"isel$", passes[-1]):
        raise NothingToDo("the failure comes before there is any MIR")
    for back in (back for back in STEPS_BACK if back <= len(passes)):
        first, instance = passes[-back], passes[:-back].count(passes[-back])
        point = f"{first},{instance}" if instance else first
        mir = await output_of(case, [*argv, f"-stop-before={point}", "-simplify-mir", "-o", name], name)
        if mir is None:
            continue
        for mode in (f"-run-pass={','.join(passes[-back:])}", f"-start-before={point}"):
            words = (argv[0], *(word for word in argv[1:] if word not in (case.main, "-")), mode, name)
            yield Case({name: mir}, (Step((*words, "-o", "/dev/null"), case.steps[-1].env),), case.check)
