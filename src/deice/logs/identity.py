"""When two failures are the same."""

import hashlib
import re

from msgspec.structs import replace

from deice.model import Failure

COMPARED_FRAMES = 3
_ADDRESS = r"0x[0-9a-fA-F]+"
# Addresses, value numbers and the user's own names change from run to run, or as the input shrinks.
_VARYING = re.compile(rf"{_ADDRESS}|\bt\d+\b|[%!@$][\w.$]+|\b_Z\w+|‘[^’]*’|'[^']*'|\(in function: .*\)")


def _fixed_parts(failure: Failure) -> list[str]:
    return re.split(_ADDRESS if failure.kind == "assertion" else _VARYING, failure.message)


def _identity(failure: Failure) -> tuple[object, ...]:
    return failure.kind, _fixed_parts(failure), failure.pass_, failure.location, failure.frames[:COMPARED_FRAMES]


def same_failure(a: Failure, b: Failure) -> bool:
    """The strict match, for two runs of one compiler."""
    return _identity(a) == _identity(b)


def signed(failure: Failure) -> Failure:
    """The failure with its signature, unless the evidence is too generic to tell two bugs apart."""
    if failure.kind == "signal":
        evidence = list(failure.frames[:COMPARED_FRAMES])
    else:
        evidence = [re.sub(r":\d+", "", part) for part in _fixed_parts(failure) if part]
    if not failure.compiler_bug or not evidence:
        return failure
    digest = hashlib.sha256("\n".join([failure.kind, *evidence]).encode()).hexdigest()[:12]
    return replace(failure, signature=f"{failure.toolchain}-{digest}")


def same_bug(a: Failure, b: Failure) -> bool:
    """The lenient match, across versions and machines."""
    if a.signature and b.signature:
        return a.signature == b.signature
    return (a.kind, a.pass_) == (b.kind, b.pass_)


def evidence_patterns(failure: Failure) -> list[str]:
    """POSIX extended regular expressions that each match a line of any log that shows this failure."""

    def literal(text: str) -> str:
        return re.sub(r"[][\\.*+?(){}|^$]", r"\\\g<0>", text)

    message = ".*".join(map(literal, _fixed_parts(failure)))
    # A frame may be printed mangled, which keeps only its last name whole.
    names = [failure.pass_ or "", *(frame.split("::")[-1] for frame in failure.frames[:COMPARED_FRAMES])]
    patterns = [] if failure.kind == "signal" else [message]
    return patterns + [literal(name) for name in names if name and not name.startswith(("~", "operator"))]
