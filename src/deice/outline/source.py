"""Files as one run of bytes, in which each byte keeps its identity through every edit."""

from array import array
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate

from deice.model import Files, Place, size_of
from deice.outline.edits import Patch, Span

_WORD = frozenset(b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_$")


class Source:
    """`identities[i]` names byte `i`, so that what was learned about a place outlasts its outline."""

    def __init__(self, files: Files, identities: Sequence[int] | None = None, next_identity: int = 0) -> None:
        self.files = files
        self.text = b"".join(files.values())
        ends = list(accumulate(map(len, files.values())))
        self.spans = {name: Span(end - len(files[name]), end) for name, end in zip(files, ends, strict=True)}
        self.identities = range(len(self.text)) if identities is None else identities
        self.next_identity = max(next_identity, len(self.text))


class Rendering:
    """A source with patches applied, and the way back from the result to the source."""

    def __init__(self, source: Source, patches: Sequence[Patch], binary: bool = False) -> None:
        self._source = source
        self._parts: list[bytes] = []
        self._origins: list[int] = []  # Where each part was copied from; for new text, ~(where it was put).
        self._first_part: dict[str, int] = {}
        self._binary = binary
        files, index = {}, 0
        for name, (position, end) in source.spans.items():
            self._first_part[name] = self._file_start = len(self._parts)
            while index < len(patches) and patches[index].end <= end:
                patch = patches[index]
                self._copy(position, patch.start)
                for piece in patch.pieces:
                    if isinstance(piece, bytes):
                        self._append(piece, ~patch.start)
                    else:
                        self._copy(*piece)
                position, index = patch.end, index + 1
            self._copy(position, end)
            files[name] = b"".join(self._parts[self._first_part[name] :])
        self.files: Files = files
        self.size = size_of(files)

    def _copy(self, start: int, end: int) -> None:
        self._append(self._source.text[start:end], start)

    def _append(self, part: bytes, origin: int) -> None:
        if not part:
            return
        follows = len(self._parts) > self._file_start
        if not self._binary and follows and part[0] in _WORD and self._parts[-1][-1] in _WORD:
            self._append(b" ", min(origin, ~origin))
        self._parts.append(part)
        self._origins.append(origin)

    @cached_property
    def _offsets(self) -> list[int]:
        return [0, *accumulate(map(len, self._parts))]

    @cached_property
    def _line_starts(self) -> dict[str, list[int]]:
        return {
            name: [0, *accumulate(len(line) + 1 for line in data.split(b"\n"))] for name, data in self.files.items()
        }

    def trace_back(self, place: Place) -> int | None:
        """The offset in the source of a place in the result."""
        name = next((name for name in self.files if f"/{place.file}".endswith(f"/{name.rpartition('/')[2]}")), None)
        name = place.file if place.file in self.files else name
        if name is None or not self.files[name] or not 0 < place.line < len(starts := self._line_starts[name]):
            return None
        within = min(starts[place.line - 1] + max(place.column - 1, 0), starts[place.line] - 1)
        offset = self._offsets[self._first_part[name]] + min(within, len(self.files[name]) - 1)
        index = bisect_right(self._offsets, offset) - 1
        origin = self._origins[index]
        return ~origin if origin < 0 else origin + offset - self._offsets[index]

    def as_source(self) -> Source:
        identities, fresh = array("q"), self._source.next_identity
        for part, origin in zip(self._parts, self._origins, strict=True):
            if origin < 0:
                identities.extend(range(fresh, fresh := fresh + len(part)))
            else:
                identities.extend(self._source.identities[origin : origin + len(part)])
        return Source(self.files, identities, fresh)
