"""GeneICL, for survival_peers.py. It needs an environment of its own, with torch.

Its survival mode regresses the martingale residuals, and then makes five further passes for a baseline that no ranking
needs. So the first step is called by itself.
"""

import csv
import sys
from pathlib import Path

import numpy as np
from geneicl import GeneICL

MOST_SAMPLES = 1000  # in a split: more take minutes each on one core

if __name__ == "__main__":
    model = GeneICL(mode="regression")
    for path in sorted(Path(sys.argv[1]).glob("*.y")):
        if not (out := path.with_suffix(".icl.csv")).exists():
            rows = list(csv.DictReader(path.read_text().splitlines()))
            time, event = (np.array([float(row[name]) for row in rows]) for name in ("time", "event"))
            clinical, genes = int(rows[0]["clinical"]), int(rows[0]["genes"])
            x = np.fromfile(path.with_suffix(".x"), np.float32).reshape(-1, clinical + genes)[:, clinical:]
            hazard = (time[:, None] >= time) @ (event / (time[:, None] <= time).sum(axis=1))
            if len(x) > MOST_SAMPLES:
                continue
            risk = model.fit(x[: len(rows)], event - hazard).predict(x[len(rows) :])
            np.savetxt(out, risk, header="GeneICL", comments="")
