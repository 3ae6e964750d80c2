"""One search over an ordered axis and one over a set. They know no compiler, and do nothing but ask."""

from deice.bisection.axis import Edge, Mark, find_edge
from deice.bisection.subset import minimal_subset

__all__ = ["Edge", "Mark", "find_edge", "minimal_subset"]
