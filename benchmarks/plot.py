#!/usr/bin/env -S uv run --no-project --with matplotlib
"""Plot size against time from a folder that `race.py --keep` wrote: plot.py KEPT OUT.png CASE..."""

import json
import sys
from pathlib import Path

from matplotlib import pyplot

kept, out, *cases = sys.argv[1:]
figure, panels = pyplot.subplots(1, len(cases), figsize=(4.5 * len(cases), 3.4), squeeze=False, layout="constrained")
for panel, case in zip(panels[0], cases, strict=True):
    for path in sorted(Path(kept, case).glob("*/result.json"), key=lambda path: path.parent.name != "deice"):
        result = json.loads(path.read_text())
        label = result["reducer"] + ("" if result["finished"] else " (stopped)")
        panel.step(*zip(*result["sizes"], strict=True), where="post", label=label)
    panel.set(title=case, xlabel="seconds on one core", ylabel="bytes", yscale="log")
    panel.legend()
figure.savefig(out, dpi=110)
