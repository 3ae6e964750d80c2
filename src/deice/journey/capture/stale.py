"""Failures that come from what earlier builds left behind, and not from the compiler."""

import re

from msgspec.structs import replace

from deice.journey.capture.freeze import Captured, NotABug, Sighting, freeze, run_in_place
from deice.journey.common import until_it_fails
from deice.model import BadInput, Progress, Verdict
from deice.process import scratch_folder
from deice.toolchains import toolchain_of

NOT_THE_CACHE = "An empty module cache does not cure it. Build that module again, against the modules that it imports."
_MODULE = re.compile(r"module '([\w.]+)', builder version|[Ww]hile reading from '([\w.]+)'")
_REFERENCE = re.compile(
    r"Cross-reference to module '(?P<module>[\w.]+)'(?P<path>(?:\n[| \t]*\.\.\. .*)*)"
    r"|reference to [\w -]+ '(?P<name>[^'\n]+)' broken by a context change.*expected to be in '(?P<home>[\w.]+)'"
)


def unreadable_module(log: str) -> str | None:
    """For a deserialisation failure: the module that was being read, and the reference that led nowhere."""
    if "DESERIALIZATION FAILURE" not in log:
        return None
    module, reference = _MODULE.search(log), _REFERENCE.search(log)
    text = f"This is a deserialisation failure: {f'module {module[1] or module[2]}' if module else 'a module'}"
    if not reference:
        return f"{text} cannot be read."
    names = re.findall(r"\.\.\. (\S+)$", reference["path"] or "", re.M) or [reference["name"]]
    target = ".".join(filter(None, [reference["module"] or reference["home"], *names]))
    return f"{text} has a cross-reference to {target} that cannot be followed."


async def freeze_or_explain(sighting: Sighting, progress: Progress) -> Captured:
    """Freeze a call that can still be run in place, unless stale build state is the cause of its failure."""
    if explanation := unreadable_module(sighting.trial.log):
        progress.note(explanation)
        await refuse_if_stale(sighting)
        progress.note(NOT_THE_CACHE)
        return await freeze(sighting, progress)
    try:
        return await freeze(sighting, progress)
    except BadInput:
        await refuse_if_stale(sighting)
        raise


async def refuse_if_stale(sighting: Sighting) -> None:
    with scratch_folder() as folder:
        for fresh in toolchain_of(sighting.probe.compiler).fresh(sighting.call, folder):
            trial, _ = await until_it_fails(lambda: run_in_place(fresh.call, sighting.probe))  # noqa: B023
            if trial.verdict is Verdict.PASS:
                failure = replace(sighting.failure, kind="environment", compiler_bug=False, signature=None)
                raise NotABug(
                    f"this is not a compiler bug but stale build state (environment): {failure.message}\n"
                    f"The same call passes without that state. The cure: {fresh.cure}.",
                    failure,
                )
