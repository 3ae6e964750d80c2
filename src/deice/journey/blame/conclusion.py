"""What follows from the versions that were tried."""

import re
from collections.abc import Mapping
from pathlib import Path

from deice.bisection import Mark
from deice.fetch import version_key
from deice.model import Compiler

_VENDOR = re.compile(r"Apple|AMD|ROCm|Android|Intel|Arm |SwiftWasm|github\.com/(?!llvm/|conda-forge/)")
_FORK_NAME = re.compile(r"fork|vendor|^swift-(?!DEVELOPMENT|latest|release|trunk|main|nightly|snapshot|dev)[a-z]", re.I)
_TRUNK = re.compile(r"^swift-DEVELOPMENT-SNAPSHOT|\b(?:main|master|trunk|nightly)\b|\dgit\b")


def _names(compiler: Compiler) -> list[str]:
    """The names of a compiler's program and of its installation, which are often all that tells two builds apart."""
    path = Path(compiler.path)
    folder = next((folder.name for folder in path.parents if folder.name not in ("bin", "usr")), "")
    return [folder, path.name.removeprefix("swift-frontend")]


def is_fork(compiler: Compiler) -> bool:
    return bool(_VENDOR.search(compiler.banner) or any(map(_FORK_NAME.search, _names(compiler))))


def age(compiler: Compiler) -> tuple[tuple[int, ...], bool, str]:
    """Orders builds. Within one version, the main branch follows the release's, and snapshots go by date."""
    date = re.search(r"\d{4}-\d\d-\d\d", " ".join(_names(compiler)))
    is_trunk = any(map(_TRUNK.search, [*_names(compiler), compiler.banner]))
    return version_key(compiler.version), is_trunk, date[0] if date else ""


def conclusion(
    known: Compiler, marks: Mapping[Compiler, Mark], labels: Mapping[Compiler, str], was_asked: bool, has_others: bool
) -> str:
    """`was_asked` says that the user named versions to try."""
    upstream = sorted((compiler for compiler in marks if not is_fork(compiler)), key=age)
    bad, good = ([compiler for compiler in upstream if marks[compiler] is mark] for mark in (Mark.BAD, Mark.GOOD))
    if not has_others:
        advice = "" if was_asked else ": `deice blame --versions all` fetches some"
        return f"No other version was tried{advice}."
    if not good and bad in ([], [known]):
        return "No other version that was tried says whether the bug is new or fixed."
    if not bad:
        _, is_trunk, _ = age(good[-1])
        advice = "file it with the vendor" + ("" if is_trunk else ", unless upstream's main branch has it too")
        return f"In the vendor's fork only, of those tried (upstream's {labels[good[-1]]} is good): {advice}."
    start = min(bad, key=lambda compiler: (compiler != known, age(compiler) < age(known), age(compiler)))
    older = [compiler for compiler in good if age(compiler) < age(start)]
    newer = [compiler for compiler in good if age(compiler) > age(bad[-1])]
    first = next(compiler for compiler in bad if not older or age(compiler) > age(older[-1]))
    said = ["Upstream has it too, not only the vendor's fork."] if is_fork(known) else []
    if older:
        said.append(f"A regression: {labels[older[-1]]} is good and {labels[first]} is bad.")
    elif len(bad) > 1 and len(newer) == len(good):
        said.append(f"Always there in the versions that could be tried, which go back to {labels[first]}.")
    if newer:
        said.append(f"Already fixed: {labels[bad[-1]]} is bad and {labels[newer[0]]} is good, so upgrade.")
    elif any(age(compiler) > age(bad[-1]) for compiler in upstream):
        said.append(f"No version after {labels[bad[-1]]} was found good, though some were tried: file it upstream.")
    else:
        said.append(f"The newest version tried, {labels[bad[-1]]}, is bad: file it upstream.")
    return " ".join(said)
