"""The search over edits. It knows no language and no compiler."""

from deice.reduction.ledger import Ledger
from deice.reduction.search import Search
from deice.reduction.trail import Judge

__all__ = ["Judge", "Ledger", "Search"]
