"""What choosing the size gains where few genes tell, and costs where many do. Prints a Markdown table."""

import numpy as np
import pandas as pd
from scipy.stats import zscore
from sklearn.metrics import roc_auc_score

import pathstrata as ps

GENES, RUNS = [f"gene{number}" for number in range(4000)], 20
SETS = {f"set{start}": GENES[start::200] for start in range(200)}
DESIGNS = ((3, 150), (8, 300), (30, 300), (300, 400))  # genes that tell, and training samples


def simulated(telling, samples, rng):
    """Independent genes, of which the first each add as much to the class."""
    x = pd.DataFrame(rng.normal(8, 1, (samples, len(GENES))), columns=GENES)
    return x, zscore(x.iloc[:, :telling].sum(axis=1)) + rng.normal(0, 0.5, samples) > 0


def main():
    rng = np.random.default_rng(7013)
    print("| Genes that tell | Samples | Genes taken | AUC | With `--ridge 10`: genes | AUC |\n" + "|---" * 6 + "|")
    for telling, samples in DESIGNS:
        runs = []
        for _ in range(RUNS):
            training, (x, y) = simulated(telling, samples, rng), simulated(telling, 500, rng)
            fits = (
                ps.DiagnosticSignature(SETS, scale="log", parameters={"ridge": r}).fit(*training) for r in (None, 10)
            )
            runs.append([(len(fit.model_.genes), roc_auc_score(y, fit.decision_function(x))) for fit in fits])
        cells = " | ".join(f"{genes:.0f} | {auc:.2f}" for genes, auc in np.mean(runs, axis=0))
        print(f"| {telling} | {samples} | {cells} |", flush=True)


if __name__ == "__main__":
    with ps.use_jobs(1):
        main()
