"""The right oracle for a stored case, whatever its check."""

from deice.model import Case, Oracle, Progress
from deice.oracles import LocalOracle, cached


def oracle_for(case: Case, progress: Progress) -> Oracle:
    """An oracle for `case` and for copies of it with other flags or another compiler. It remembers its answers."""
    return cached(LocalOracle(progress))
