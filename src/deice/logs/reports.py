"""Finding the failures that a log reports, in one pass, and the stretch of the log that belongs to each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ahocorasick_rs import AhoCorasick

from deice.logs.phrases import PHRASES, Phrase, Role
from deice.logs.text import LONGEST_LINE, squeezed

NEEDLES = list(dict.fromkeys(phrase.needle for phrase in PHRASES))
_FINDER = AhoCorasick(NEEDLES)
_ROWS = [[row for row, phrase in enumerate(PHRASES) if phrase.needle == needle] for needle in NEEDLES]
_LONGEST_REPORT = 400_000
_HEAD_END = 300
# For each tool, those in whose reports its words may stand.
_RELATED = {
    "clang": ("swift",),
    "nvcc": ("gcc", "ptxas"),
    "ptxas": ("xla", "triton", "nvcc"),
    "xla": ("ptxas",),
    "triton": ("ptxas",),
}
_NEVER_DUMP = frozenset(
    [
        "gcc",
        "msvc",
        "rustc",
        "nvcc",
        "xla",
        "dxc",
        "spirv-val",
        "Check failed: ",
        "llvm_unreachable_internal ",
        "Killed",
    ]
)
_HAS_ENDED = re.compile(r"\n(?:Aborted|Abort trap|Segmentation fault|g?make\S* \*\*\* |FAILED: |\S+ error: clang )")
_NEXT_JOB = re.compile(r"\n(?:\[[\d,]+ ?/ ?\d|FAILED: |ERROR: /)")
_GUTTER = re.compile(r"\s*\d*\s*\|")
_CARET = re.compile(r"\n[ \t~]*\^[ ~^]*(?:\n|$)")
_IN_DIAGNOSTIC = re.compile(
    r"(?:\d|\d\)) ?: (?:fatal )?(?:error|warning|note|remark)\b[^:]{,20}: |^(?:error\[E\d+\]|warning): "
)
_SWIFT_QUOTE = re.compile(r'RangeText=".*?(?="\n\s*(?:\d+\.\s|#?0 |Stack dump|/\S+\[0x|$)|\n *#0 0x|\Z)', re.S)


@dataclass(frozen=True)
class Sighting:
    """A phrase in a log. Its line runs from `start` to `end`, and has `head` before the needle."""

    phrase: Phrase
    rest: re.Match[str]
    head: str
    start: int
    end: int

    @property
    def message(self) -> str:
        return squeezed(self.rest.groupdict().get("message") or self.phrase.needle + self.rest[0])


@dataclass
class Report:
    """What a log says of one failure: all from its first sighting to `end`. Its context may begin at `floor`."""

    log: str
    floor: int
    end: int
    sightings: list[Sighting] = field(default_factory=list)

    @property
    def text(self) -> str:
        start = self.sightings[0].start
        return self.log[start : min(self.end, self.sightings[-1].end + _LONGEST_REPORT)]

    @property
    def context(self) -> str:
        """The lines that lead up to the report."""
        start = self.sightings[0].start
        return self.log[max(self.floor, start - LONGEST_LINE) : start]

    def having(self, role: Role) -> Sighting | None:
        return next((sighting for sighting in self.sightings if sighting.phrase.role is role), None)

    @property
    def chief(self) -> Sighting:
        """The sighting that says most."""
        telling = (sighting for sighting in self.sightings if sighting.phrase.kind != "signal")
        return self.having(Role.EXCUSE) or self.having(Role.CAUSE) or next(telling, self.sightings[0])


def without_quotes(log: str) -> str:
    """The log without the stretches of the user's source that Swift's stack dump quotes."""
    return _SWIFT_QUOTE.sub('RangeText="', log) if 'RangeText="' in log else log


def _sight(log: str, start: int, end: int, found: dict[int, int]) -> Sighting | None:
    """The first phrase that a line bears out. `found` has the place of each needle in the line."""
    if _GUTTER.match(log, start, min(end, start + 40)) or _CARET.match(log, end, end + LONGEST_LINE):
        return None
    for row, at in sorted((row, at) for needle, at in found.items() for row in _ROWS[needle]):
        phrase = PHRASES[row]
        head, after = log[start : min(at, start + LONGEST_LINE)], at + len(phrase.needle)
        if len(head) > 2 * _HEAD_END:  # A long signature of the function lies between.
            head = head[:_HEAD_END] + head[-_HEAD_END:]
        rest = re.match(phrase.rest, log[after : min(end, after + LONGEST_LINE)].rstrip())
        if not rest or not re.search(phrase.head, head) or head.endswith(('("', "// ", '= "')):
            continue
        if phrase.in_error or not _IN_DIAGNOSTIC.search(head):
            return Sighting(phrase, rest, head, start, end)
    return None


def _sightings(log: str) -> Iterator[Sighting]:
    """At most one for each line."""
    start, end = 0, -1
    found: dict[int, int] = {}
    for needle, at, _ in [*_FINDER.find_matches_as_indexes(log, overlapping=True), (0, len(log) + 1, 0)]:
        if at > end:
            if found and (sighting := _sight(log, start, end, found)):
                yield sighting
            start, end, found = log.rfind("\n", 0, at) + 1, log.find("\n", at), {}
            end = len(log) if end < 0 else end
        found.setdefault(needle, at)


def _reach(report: Report, new: Sighting) -> int:
    """How many lines may lie between two parts of one report. In a parallel build, other jobs write there too."""
    if report.having(Role.DUMP):
        return 2000
    if report.chief.phrase.kind in ("resource", "environment"):
        return 10
    is_wordy = report.chief.phrase.kind in ("verifier", "fatal-error") or new.phrase.toolchain in ("rustc", "swift")
    return 20_000 if is_wordy else 300


def _is_other_tool(report: Report, new: Sighting) -> bool:
    ours, theirs = {sighting.phrase.toolchain for sighting in report.sightings} - {None}, new.phrase.toolchain
    return bool(ours and theirs) and not ours & {theirs, *_RELATED.get(theirs or "", ())}


def _awaits_dump(report: Report, new: Sighting) -> bool:
    """Whether the process that is reported on is still to print LLVM's stack dump."""
    chief, last = report.chief.phrase, report.sightings[-1]
    if report.having(Role.DUMP) or chief.toolchain in _NEVER_DUMP or chief.needle in _NEVER_DUMP:
        return False
    program = re.match(r"(?:\S*/)?(spirv-\w+|glslang\w*): ", report.chief.head)
    return not program and not _HAS_ENDED.search(report.log, last.start - 1, new.start)


def _continues(report: Report, new: Sighting) -> bool:
    """Whether a sighting is more of the same failure."""
    last, cause, role = report.sightings[-1], report.having(Role.CAUSE), new.phrase.role
    distance = report.log.count("\n", last.end, new.start)
    if distance > _reach(report, new) or _is_other_tool(report, new) or role is Role.HERALD:
        return False
    if last.phrase.role is Role.HERALD:
        return new.phrase.role is Role.ECHO and new.phrase.toolchain is None and distance < 3
    if role in (Role.ECHO, Role.EXCUSE):
        return True
    if role is Role.OPENING and any(sighting.phrase is new.phrase for sighting in report.sightings):
        return False
    if role is Role.OPENING and "failed due to " in new.phrase.needle:  # Swift's driver speaks first, or last.
        return "swift" in report.log[report.sightings[0].start : new.start][:LONGEST_LINE].lower()
    if role in (Role.OPENING, Role.DUMP):
        return _awaits_dump(report, new)
    if report.having(Role.DUMP):
        return bool(re.match(r"\s*\d+\.\s", new.head))
    if new.phrase.toolchain == "rustc" and last.phrase.needle == "query stack during panic":
        return False
    if cause is None:
        is_refusal = last.phrase.needle.startswith("spirv-val refuses") and new.phrase.toolchain == "spirv-val"
        return is_refusal or last.phrase.role in (Role.OPENING, Role.EXCUSE) or last.phrase.kind == "ice"
    has_ended = new.phrase.toolchain == "nvcc" and _HAS_ENDED.search(report.log, last.end, new.start)
    return not has_ended and _follows_from(cause, new, distance)


def _follows_from(cause: Sighting, new: Sighting, distance: int) -> bool:
    """Whether a second cause only restates the first, or is a consequence of it."""
    old, phrase = cause.phrase, new.phrase
    if old.needle == "RET_CHECK failure ":
        return cause.message[:60] in new.rest.string
    if old.toolchain == "rustc" == phrase.toolchain:
        # A panic follows the compiler's own diagnostics, and is followed by one that says "unexpected panic".
        return old.needle != "panicked at " or distance < 4 or new.message.startswith(("unexpected panic", "Box<"))
    if old.toolchain == "msvc":
        return (phrase is old and new.head == cause.head and distance < 3) or phrase.needle == "LNK1000"
    if old.toolchain in ("spirv-val", "dxc"):
        is_located = old.toolchain == "dxc" and phrase.needle == "UNREACHABLE executed" and distance < 2
        return is_located or (phrase is old and new.message.startswith("Validation failed after pass"))
    if old.kind == "verifier":
        return phrase.kind in ("verifier", "fatal-error") and phrase.toolchain in (None, old.toolchain)
    if old.toolchain == "nvcc" and phrase.needle.startswith("died "):  # Its front end aborts after an internal error.
        return distance < 10 and old.kind != "signal"
    if distance > 3 or phrase is old or old.needle == "Check failed: ":
        return False
    is_thrown = old.needle.startswith("terminate called") or old.kind == phrase.kind == "resource"
    return is_thrown or (phrase.kind == "signal" and old.kind != "signal")


def _is_superseded(report: Report) -> bool:
    """Whether a build tool's word of a death is followed by the same compiler's own."""
    is_herald = [sighting.phrase.role for sighting in report.sightings] == [Role.HERALD]
    return (
        is_herald
        and report.end < len(report.log)
        and not _NEXT_JOB.search(report.log, report.sightings[0].end, report.end + 9)
    )


def read_reports(log: str) -> list[Report]:
    """The failures that the log announces. Ordinary errors are not among them."""
    log = without_quotes(log)
    reports: list[Report] = []
    for sighting in _sightings(log):
        if not reports or not _continues(reports[-1], sighting):
            if reports:
                reports[-1].end = sighting.start
            reports.append(Report(log, reports[-1].sightings[-1].end if reports else 0, len(log)))
        sightings = reports[-1].sightings
        if len(sightings) > 12 and any(other.phrase is sightings[-1].phrase for other in sightings[:-1]):
            sightings.pop()  # More of the same says nothing new.
        sightings.append(sighting)
    return [report for report in reports if not _is_superseded(report)]
