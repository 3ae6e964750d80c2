"""From a whole pipeline to the failing pass alone, with the IR or the MIR that it is given."""

import re
from collections.abc import AsyncIterator
from pathlib import Path

from deice.model import Case, NothingToDo, Step
from deice.toolchains.llvm_tools import without_options
from deice.toolchains.lowering import output_of, run_with

_MACHINE_DUMP = re.compile(r"^# \*\*\* IR Dump Before .*\((\S+)\) \*\*\*:?\n# Machine code for function (.*?): ", re.M)
_LIMITS = re.compile(r"--?(?:(?:start|stop)-(?:before|after)|filetype|x$|x=)")
_CRASH_DUMP = re.compile(r"^\*\*\* Dump of Module IR Before Last Pass (\w+).*?\*\*\*\s*(.*)", re.M | re.S)
_AFTER_DUMP = re.compile(r"^(?:PLEASE submit|Stack dump|#\d+ 0x| #\d)", re.M)
_PIPELINE = re.compile(r"--?(?:passes|p$|p=|O[0-3sz]$)")
MOST_DUMPED_BYTES = 200_000  # To have the module at hand, opt prints it before every pass.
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


async def to_one_pass(case: Case) -> AsyncIterator[Case]:
    """opt names a crashed pass by its class, which is nearly always its option in another spelling."""
    step, name = case.steps[-1], f"{Path(case.main).stem}.ll"
    is_one_pass = any(re.fullmatch(r"--?passes=(?:loop-mssa\()?[\w-]+\)?", word) for word in step.argv)
    if is_one_pass or len(case.files[case.main]) > MOST_DUMPED_BYTES:
        return
    log = (await run_with(case, [*step.argv, "-print-on-crash", "-print-module-scope"]))[0].log
    if not (dump := _CRASH_DUMP.search(log)):
        return
    text, wanted = _AFTER_DUMP.split(dump[2])[0].encode(), dump[1].removesuffix("Pass").lower()
    options = re.findall(r"^  ([\w-]+)", (await run_with(case, [step.argv[0], "-print-passes"]))[0].log, re.M)
    argv = [word for word in without_options(case, _PIPELINE) if word not in (case.main, "-")]
    for option in dict.fromkeys(option for option in options if option.replace("-", "") == wanted):
        for pipeline in (option, f"loop-mssa({option})"):
            words = (*argv, f"-passes={pipeline}", name, "-o", "/dev/null")
            yield Case({name: text}, (Step(words, step.env),), case.check)
