"""Figures for each kind of edit, and the odds that are learned from them. Pure arithmetic."""

from collections import defaultdict
from dataclasses import dataclass

PRIOR_WEIGHT = 3
FADING = 0.9  # At each miss the past counts for less, since odds change as the file shrinks.


@dataclass
class Odds:
    """Edits that won, edits that an error message singled out, and edits that failed for no known reason."""

    won: float
    blamed: float
    failed: float

    @classmethod
    def expecting(cls, share: float, named_by_errors: bool = False) -> "Odds":
        won, lost = PRIOR_WEIGHT * share, PRIOR_WEIGHT * (1 - share)
        return cls(won, lost, 0) if named_by_errors else cls(won, 0, lost)

    def add(self, won: int = 0, blamed: int = 0, failed: int = 0) -> None:
        fade = FADING if failed else 1
        self.won = self.won * fade + won
        self.blamed = self.blamed * fade + blamed
        self.failed = self.failed * fade + failed

    @property
    def winning(self) -> float:
        return (self.won + 0.02) / (self.won + self.blamed + self.failed + 0.04)

    @property
    def harmless(self) -> float:
        """The chance that an edit does not sink its batch without saying so."""
        return 1 - (self.failed + 0.02) / (self.won + self.blamed + self.failed + 0.04)


@dataclass
class Row:
    tests: int = 0
    wins: int = 0
    bytes: int = 0
    seconds: float = 0.0


class Ledger:
    """What each kind of edit cost and gained."""

    def __init__(self) -> None:
        self.rows: dict[str, Row] = defaultdict(Row)

    def table(self) -> str:
        width = max(map(len, ["kind of edit", *self.rows]))
        lines = [f"{'kind of edit':{width}}  tests   wins      bytes  seconds"]
        for kind, row in sorted(self.rows.items(), key=lambda item: -item[1].seconds):
            lines.append(f"{kind:{width}} {row.tests:6} {row.wins:6} {row.bytes:10} {row.seconds:8.2f}")
        return "\n".join(lines)
