"""Oracles test a case. One runs it; the others are small wrappers around another oracle."""

from deice.oracles.judge import judge
from deice.oracles.local import LocalOracle
from deice.oracles.wrappers import cached, guarded

__all__ = ["LocalOracle", "cached", "guarded", "judge"]
