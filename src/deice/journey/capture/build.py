"""Watch a build, and freeze each compiler that crashes in it while its inputs still exist."""

import os
import signal
from collections.abc import Sequence
from pathlib import Path

from deice.journey.capture.calls import BUILDERS, WRAPPERS, call_of, is_builder, named_files, toolchain_named
from deice.journey.capture.freeze import Sighting, run_in_place
from deice.journey.capture.grouping import Bugs
from deice.journey.capture.stale import freeze_or_explain
from deice.journey.common import until_it_fails
from deice.model import Case, Check, Compiler, Progress, Untestable
from deice.process.trace import Process, Watcher
from deice.toolchains import Call, all_toolchains, identify, toolchain_for

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGPIPE)  # A build ends its other jobs so.


class BuildWatcher(Watcher):
    """A parallel build's log mixes its processes' output, so a compiler that fails is run again on its own."""

    def __init__(self, command: Sequence[str], check: Check, progress: Progress) -> None:
        super().__init__()
        toolchains = all_toolchains()
        patterns = [*(toolchain.programs for toolchain in toolchains), WRAPPERS, BUILDERS]
        self.wanted = "|".join(f"(?:{pattern.pattern})" for pattern in patterns)
        self.leaves = "|".join(f"(?:{each.programs.pattern})" for each in toolchains if not each.prefers_jobs)
        self.command, self.check, self.progress = list(command), check, progress
        self.bugs = Bugs(progress, freeze_or_explain)
        self.others: list[Sighting] = []  # Calls that failed for another reason, or only once.
        self._explained: set[int] = set()  # Processes that fail because one below them did.
        self._compilers: dict[str, Compiler | None] = {}

    @property
    def saw_builder(self) -> bool:
        return any(BUILDERS.fullmatch(Path(process.argv[0]).name) for process in self.processes)

    def wrote_something_checkable(self) -> list[Call]:
        passed = [process for process in self.processes if process.status == 0 and os.path.isdir(process.cwd)]
        return [call_of(each) for each in passed if (tool := toolchain_for(each.argv[0])) and tool.verify(each.argv)]

    async def failed(self, process: Process) -> None:
        call = call_of(process)
        if process.pid in self._explained or not self._may_be_a_compiler(process, call):
            self._explained.discard(process.pid)
            return
        try:
            if await self._examine(call):
                self._explained |= process.ancestors()
        except Untestable:  # The program or its folder has gone.
            return

    def _may_be_a_compiler(self, process: Process, call: Call) -> bool:
        """An unknown program counts if it crashed on a file. The command itself is not this class's to run again."""
        assert process.status
        if is_builder(call.argv) or -process.status in _STOP_SIGNALS:
            return False
        has_crashed = process.status < 0 and self.command not in (process.argv, call.argv)
        return bool(toolchain_named(call.argv[0])) or (has_crashed and any(named_files(call)))

    async def probe_for(self, call: Call) -> Case:
        """Only a program with a compiler's name is asked for its version."""
        program = call.argv[0]
        if program not in self._compilers:
            self._compilers[program] = await identify(program) if toolchain_named(program) else None
        return Case({}, (), self.check, compiler=self._compilers[program])

    async def _examine(self, call: Call) -> bool:
        """Say whether all is now known of the call's failure."""
        probe = await self.probe_for(call)
        sighting = Sighting(call, probe, *await until_it_fails(lambda: run_in_place(call, probe)))
        if not sighting.trial.same:
            self.others.append(sighting)
            return True
        return await self.bugs.add(sighting)
