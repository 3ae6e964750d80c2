"""Reading compilers' output. Everything here is pure, and needs no compiler."""

from deice.logs.clues import read_clues
from deice.logs.diagnostics import read_diagnostics
from deice.logs.failures import read_failure
from deice.logs.identity import evidence_patterns, same_bug, same_failure
from deice.logs.upstream import Upstream, upstream_of

__all__ = [
    "Upstream",
    "evidence_patterns",
    "read_clues",
    "read_diagnostics",
    "read_failure",
    "same_bug",
    "same_failure",
    "upstream_of",
]
