"""Reading a log of any size in bounded time and memory: only the stretches around a failure are kept."""

import codecs
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

from ahocorasick_rs import BytesAhoCorasick

from deice.logs.paste import tidy
from deice.logs.reports import NEEDLES, Report, read_reports
from deice.logs.text import LONGEST_LINE

_CHUNK = 1 << 20  # A log of one chunk is kept whole.
_BEFORE, _AFTER = 6000, 50_000
_MOST_KEPT = 12 << 20
_MOST_CHECKED = 60_000  # Distinct lines that may announce a failure.
_MOST_REPEATS = 100
_MOST_IN_CHUNK = 400  # For each needle.
_MOST_CONTEXT = 10
# Not failures by themselves, but what an explanation draws on.
_CONTEXT = ["error: ", "error[E", "error C", "ERROR: ", "undefined reference", "# After ", "fatal   : "]
_GAP = "\n(lines left out)\n"
_DIGITS = b"0123456789"


class Scanned(NamedTuple):
    """`is_partial` says that the log reports more failures than were read."""

    text: str
    is_partial: bool = False


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    """The stream as UTF-8. PowerShell writes UTF-16."""
    head = stream.read(_CHUNK)
    chunks = chain([head], iter(lambda: stream.read(_CHUNK), b""))
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return (text.encode() for text in codecs.iterdecode(chunks, "utf-16", "replace"))
    return chunks


class _Sieve:
    """Picks the places of a log that are worth keeping."""

    def __init__(self) -> None:
        self._finder = BytesAhoCorasick([needle.encode() for needle in NEEDLES + _CONTEXT])
        self._announces: dict[bytes, bool] = {}
        self._repeats: Counter[bytes | int] = Counter()
        self.is_partial = False

    def places(self, data: bytes, start: int) -> list[int]:
        by_needle = defaultdict(list)
        for needle, at, _ in self._finder.find_matches_as_indexes(data[start:], overlapping=True):
            by_needle[needle].append(start + at)
        kept: list[int] = []
        for needle, places in by_needle.items():
            if needle >= len(NEEDLES):
                kept += places[: max(0, _MOST_CONTEXT - self._repeats[needle])]
                self._repeats[needle] += len(places)
            else:
                self.is_partial |= len(places) > _MOST_IN_CHUNK
                kept += (at for at in places[:_MOST_IN_CHUNK] if self._is_news(data, at))
        return sorted(kept)

    def _is_news(self, data: bytes, at: int) -> bool:
        floor = max(0, at - LONGEST_LINE)
        start, end = data.rfind(b"\n", floor, at), data.find(b"\n", at, at + LONGEST_LINE)
        line = data[max(start, floor) : end if end >= 0 else at + LONGEST_LINE]
        key = hash(line.translate(None, _DIGITS)).to_bytes(8, signed=True)
        if key not in self._announces:
            if len(self._announces) == _MOST_CHECKED:
                self.is_partial = True
                return False
            self._announces[key] = end < 0 or bool(read_reports(tidy(line.decode(errors="replace"))))
        if not self._announces[key]:
            return False
        self._repeats[key] += 1
        self.is_partial |= self._repeats[key] > _MOST_REPEATS
        return self._repeats[key] <= _MOST_REPEATS


def _stretches(chunks: Iterable[bytes], sieve: _Sieve) -> Iterator[bytes]:
    """The log's start and end, and what lies around each place. Offsets count from the start of `data`."""
    data, given, wanted = b"", 0, _AFTER
    for chunk in chunks:
        dropped = max(0, len(data) - _AFTER)
        data, given, wanted = data[dropped:] + chunk, given - dropped, wanted - dropped
        for at in sieve.places(data, max(0, len(data) - len(chunk) - 100)):
            if at - _BEFORE > wanted:
                yield data[max(given, 0) : max(wanted, 0)] + _GAP.encode()
                given = at - _BEFORE
            wanted = max(wanted, at + _AFTER)
        if wanted > max(given, 0):
            yield data[max(given, 0) : wanted]
            given = min(wanted, len(data))
    yield (_GAP.encode() if given < len(data) - _AFTER else b"") + data[max(given, len(data) - _AFTER, 0) :]


def is_cut(report: Report) -> bool:
    """Whether a report lies at the edge of a kept stretch, as only one of many repeats does."""
    return _GAP in report.context[-_BEFORE // 4 :] or _GAP in report.text[: _AFTER // 8]


def scan(stream: BinaryIO) -> Scanned:
    """The text of a log, tidied; of a large one, only the parts that may explain a failure."""
    chunks = _chunks(stream)
    head, more = next(chunks, b""), next(chunks, None)
    if more is None:
        return Scanned(tidy(head.decode(errors="replace")))
    sieve, kept = _Sieve(), bytearray()
    for stretch in _stretches(chain([head, more], chunks), sieve):
        kept += stretch
        if len(kept) > _MOST_KEPT:
            sieve.is_partial = True
            break
    return Scanned(tidy(kept.decode(errors="replace")), sieve.is_partial)
