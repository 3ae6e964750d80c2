"""The arithmetic of a failure that shows on only some runs."""

import math

from deice.model import Rate

NEARLY_ALWAYS = 0.95  # Stands for the rate of a failure that has passed once, but never while it was being measured.


def share(rate: Rate) -> float:
    return min(max(rate.failures, 1) / rate.runs, NEARLY_ALWAYS)


def runs_to_show(rate: float, confidence: float) -> int:
    """How many runs show the failure at least once, with this confidence."""
    return 1 if rate >= 1 else max(1, math.ceil(math.log1p(-confidence) / math.log1p(-rate)))


def runs_for(rate: float) -> int:
    """How many clean runs make a pass believable, 99 times in 100. A measured rate may be twice the true one."""
    return 1 if rate >= 1 else runs_to_show(rate / 2, 0.99)


def keeps_rate(seen: Rate, rate: float) -> bool | None:
    """Wald's sequential test of "about `rate`" against "a quarter of it"; None while more runs are needed.

    To refuse a good state costs the search much more than to keep a poor one, which a later test can still undo.
    """
    good, poor = 0.9 * rate, rate / 4
    evidence = seen.failures * math.log(good / poor) + (seen.runs - seen.failures) * math.log((1 - good) / (1 - poor))
    if evidence >= math.log(20):
        return True
    return False if evidence <= -math.log(100) else None
