"""Freeze a gcc or clang call: preprocessed if the bug allows, else as its source with its headers."""

import re
from collections.abc import AsyncIterator
from pathlib import Path

from deice.model import Step
from deice.process import run, scratch_folder
from deice.toolchains import c_arguments as arguments
from deice.toolchains.c_arguments import Group, flat, grouped, is_input, without
from deice.toolchains.toolchain import Call, Frozen

_WARNINGS_AS_ERRORS = re.compile(r"-Werror$|-pedantic-errors")
_LANGUAGE = re.compile(r"-x")
_PATH_OPTION = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include|-imacros)(.*)")
_LINE_MARKER = re.compile(rb"^# \d+ .*\n", re.M)
_DEFAULT_ERROR = re.compile(r"error: .* \[-W([\w+-]+)\]$", re.M)


async def freeze(call: Call) -> AsyncIterator[Frozen]:
    groups = grouped(list(arguments.expand_response_files(call.argv[1:], call.cwd)))
    groups = without(groups, arguments.OUTPUTS, arguments.LINKER)
    modes = [group for group in groups if group in arguments.MODES] or [("-c",)]
    options = [group for group in groups if not is_input(group) and group not in arguments.MODES]
    for source in filter(is_input, groups):
        if (call.cwd / source[0]).is_file():
            async for frozen in _Source(call, source[0], options, modes[-1]).forms():
                yield frozen


class _Source:
    def __init__(self, call: Call, source: str, options: list[Group], mode: Group) -> None:
        self.call, self.source, self.options, self.mode = call, source, options, mode
        self.program = call.argv[0]

    async def forms(self) -> AsyncIterator[Frozen]:
        path = self.call.cwd / self.source
        if path.suffix in (".i", ".ii"):
            yield self._frozen({_plain(path.name): path.read_bytes()}, self.options, {})
            return
        text, sources = await self._preprocess()
        if text is not None and (suffix := self._preprocessed_suffix()):
            name = _plain(path.stem) + suffix
            options = without(self.options, arguments.PREPROCESSOR, _LANGUAGE)
            unmarked = {name: _LINE_MARKER.sub(b"", text)}
            excuses = await self._excuses(unmarked, options)
            yield self._frozen(unmarked, without(options, _WARNINGS_AS_ERRORS) + excuses, sources)
            yield self._frozen({name: text}, options, sources)
        main = self._stored_name(path)
        yield self._frozen({main: path.read_bytes(), **sources}, [self._moved(group) for group in self.options], {})

    def _frozen(self, files: dict[str, bytes], options: list[Group], sources: dict[str, bytes]) -> Frozen:
        output = ["-o", "/dev/null"] if self.mode == ("-E",) else []
        step = Step((self.program, *flat(options), *self.mode, next(iter(files)), *output))
        return Frozen(files, (step,), self.source, {f"sources/{name}": data for name, data in sources.items()})

    def _preprocessed_suffix(self) -> str | None:
        stated = [group[-1].removeprefix("-x") for group in self.options if _LANGUAGE.match(group[0])]
        suffix = arguments.PREPROCESSED.get(stated[-1] if stated else Path(self.source).suffix)
        return ".ii" if suffix == ".i" and not stated and "++" in Path(self.program).name else suffix

    async def _preprocess(self) -> tuple[bytes | None, dict[str, bytes]]:
        """The preprocessed text, and the project's own files that went into it."""
        with scratch_folder() as folder:
            text, rule = folder / "text", folder / "rule"
            argv = [self.program, *flat(self.options), "-w", "-E", "-MMD", "-MF", str(rule), "-MT", "x", self.source]
            finished = await run([*argv, "-o", str(text)], self.call.cwd, self.call.env)
            if finished.status != 0:
                return None, self._included(self.call.cwd / self.source, {})
            words = re.findall(r"(?:\\ |[^\s])+", rule.read_text(errors="surrogateescape").replace("\\\n", " "))[1:]
            paths = [self.call.cwd / re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words]
            return text.read_bytes(), {self._stored_name(path): path.read_bytes() for path in paths if path.is_file()}

    def _included(self, path: Path, found: dict[str, bytes]) -> dict[str, bytes]:
        """When the preprocessor itself fails, follow the `#include` lines by hand."""
        data = found[self._stored_name(path)] = path.read_bytes()
        values = [match[2] or group[-1] for group in self.options if (match := _PATH_OPTION.match(group[0]))]
        folders = [path.parent, *(self.call.cwd / value for value in values)]
        for name in re.findall(r'#\s*include\s*["<]([^">\n]+)', data.decode(errors="surrogateescape")):
            header = next((folder / name for folder in folders if (folder / name).is_file()), None)
            if header and self._stored_name(header) not in found:
                self._included(header, found)
        return found

    async def _excuses(self, files: dict[str, bytes], options: list[Group]) -> list[Group]:
        """Without line markers, clang no longer forgives in system headers the warnings that it counts as errors."""
        if "clang" not in (await run([self.program, "--version"], env=self.call.env)).log:
            return []
        with scratch_folder(files) as folder:
            argv = [self.program, *flat(options), "-w", "-fsyntax-only", "-fno-crash-diagnostics", "-ferror-limit=0"]
            finished = await run(
                [*argv, *files], folder, {**self.call.env, "LLVM_DISABLE_SYMBOLIZATION": "1"}, timeout=120
            )
        return [(f"-Wno-{name}",) for name in dict.fromkeys(_DEFAULT_ERROR.findall(finished.log))]

    def _stored_name(self, path: Path) -> str:
        """Files keep their places relative to the working folder; those outside it go below `outside/`."""
        path, cwd = path.parent.resolve() / path.name if path.name != ".." else path.resolve(), self.call.cwd.resolve()
        return str(path.relative_to(cwd)) if path.is_relative_to(cwd) else f"outside{path}"

    def _moved(self, group: Group) -> Group:
        """A search path or a forced include, as it is within the case."""
        match = _PATH_OPTION.fullmatch(group[0])
        if not match or match[1] == "-isystem" or group[0] == "-include-pch":
            return group
        return match[1], self._stored_name(self.call.cwd / (match[2] or group[-1]))


def _plain(name: str) -> str:
    """A name that no tool takes for an option, and that diagnostics quote whole."""
    return re.sub(r"^[-@]|[:\n]", "_", name)
