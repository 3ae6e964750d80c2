"""Swift's SIL passes, and LLVM's after them."""

import re

from deice.journey.blame.lab import Change, Lab, adding
from deice.journey.blame.passes import llvm
from deice.journey.blame.passes.control import Guilt, diff_of, fewest_that_fail, is_bad_output, is_miscompiled
from deice.model import Case

_RUN = re.compile(r"^ *Run (?:module pass )?#(\d+), stage .*?, pass \d+: (\S+) \((\S+)\)(?:, Function: (\S+))?", re.M)
_IN_SIL_PASS = re.compile(r"While running pass #\d+ SIL")
_DUMP = re.compile(r"^ *\*\*\* SIL (?:function|module) (?:before|after) .*\n", re.M)


def _with(case: Case, *options: str) -> Case:
    return adding(case, *(word for option in options for word in ("-Xllvm", option)))


async def guilty(lab: Lab, case: Case) -> Guilt | None:
    verifying = adding(case, "-sil-verify-all")
    seen = (await lab.test(verifying)).failure
    is_invalid = seen is not None and seen.kind == "verifier"
    log, _ = await lab.output(_with(verifying if is_invalid else case, "-sil-print-pass-name"))
    if not (runs := _RUN.findall(log)):
        return None
    if is_miscompiled(case):
        limit = "-sil-opt-pass-count={}".format
        count = await fewest_that_fail(int(runs[-1][0]) + 1, lambda count: lab.mark(_with(case, limit(count))))
        runs = [run for run in runs if int(run[0]) + 1 == count]
    elif not _IN_SIL_PASS.search(log) and (case.check.kind != "hang" or "IR Dump" in await _llvm_log(lab, case)):
        runs = []
    if not runs:
        return await llvm.guilty(lab, case)
    number, name, tag, symbol = runs[-1]
    named = re.search(r"While running pass #.*\n for '(.+?)'", log)
    diff = ""
    if is_invalid or is_bad_output(case):
        shown, _ = await lab.output(_with(case, f"-sil-opt-pass-count={int(number) + 1}", "-sil-print-last"))
        dumps = [re.split(r"(?m)(?<=^\}) // end sil function.*", dump)[0] + "\n" for dump in _DUMP.split(shown)[1:]]
        diff = diff_of(name, *dumps[-2:]) if len(dumps) > 1 else ""
    return Guilt(name, named[1] if named else symbol or None, [Change(("-Xllvm", f"-sil-disable-pass={tag}"))], diff)


async def _llvm_log(lab: Lab, case: Case) -> str:
    return (await lab.output(_with(case, "-print-before-all")))[0]
