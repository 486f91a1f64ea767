"""Other ways to predict survival, on the splits of survival_tasks.py.

Each gets the 5,000 most variable genes among those that the held-out cohorts measure, standardised within each cohort,
and the clinical variables that pathstrata chose.
"""

import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from signature_peers import standardised

import pathstrata as ps
from pathstrata.data.stages import read_step

GENES_ALONE = ["top 50 genes", "elastic net", "survival forest", "GeneICL"]
WITH_CLINIC = ["clinical Cox", "elastic net with the clinic"]
_MOST_GENES, _FOREST_GENES = 5000, 500


def gene_matrices(split):
    """Training and held-out samples x genes, with 0 where a gene is missing."""
    spread = pd.concat([cohort.expression.std(axis=1).rank(pct=True) for cohort in split.training], axis=1)
    held = pd.concat([standardised(cohort, split.reference(cohort)) for cohort in split.held_out], axis=1)
    measured = held.notna().mean(axis=1).reindex(spread.index).fillna(0)
    merit = spread.mean(axis=1) * np.sqrt(spread.notna().mean(axis=1) * measured)
    genes = merit[merit > 0].nlargest(_MOST_GENES).index
    training = pd.concat([standardised(cohort, cohort).reindex(genes) for cohort in split.training], axis=1)
    return training.fillna(0).to_numpy().T, held.reindex(genes).fillna(0).to_numpy().T


def clinical_matrix(variables, cohort):
    """A measurement as it is, a stage or grade as its number, and other labels as indicators."""
    columns = []
    for variable in variables:
        weights, steps = variable.place(cohort).weights, [variable.ordered and read_step(x) for x in variable.levels]
        numbers = variable.knots or ([step.main for step in steps] if all(steps) else None)
        columns.append(weights[:, 1:] if numbers is None else weights @ np.array(numbers)[:, None])
    return pd.DataFrame(np.hstack([np.empty((len(cohort.samples), 0)), *columns]))


def write_inputs(split, folder):
    """Gives the scores of the top 50 genes, which need no other program."""
    x, held = gene_matrices(split)
    outcome = pd.concat([cohort.clinical.assign(cohort=cohort.name) for cohort in split.training], ignore_index=True)
    z = ps.cox_screen(x.T, outcome["time"], outcome["event"], strata=outcome["cohort"])["z_score"].fillna(0).to_numpy()
    order = np.argsort(-np.abs(z))
    clinical = [clinical_matrix(split.clinic.variables, cohort) for cohort in (*split.training, *split.held_out)]
    clinical = pd.concat([own - own.mean() for own in clinical]).fillna(0).to_numpy()
    np.hstack([clinical, np.vstack([x, held])[:, order]]).astype(np.float32).tofile(folder / f"{split.name}.x")
    sizes = {"clinical": clinical.shape[1], "genes": len(order), "forest": min(_FOREST_GENES, len(order))}
    outcome[["time", "event", "cohort"]].assign(**sizes).to_csv(folder / f"{split.name}.y", index=False)
    return held[:, order[:50]] @ np.sign(z[order[:50]])


def peer_scores(splits, folder, geneicl=None):
    """By split, a table of held-out samples x methods. What `folder` holds from an earlier run is used again."""
    folder.mkdir(parents=True, exist_ok=True)
    here, scores = Path(__file__).parent, {}
    for split in splits:
        if not (path := folder / f"{split.name}.top.csv").exists():
            pd.DataFrame({"top 50 genes": write_inputs(split, folder)}).to_csv(path, index=False)
    subprocess.run(["Rscript", here / "survival_peers.R", folder], check=True)
    if geneicl and splits:
        subprocess.run([geneicl, here / "survival_geneicl.py", folder], check=True)
    for split in splits:
        scores[split.name] = pd.concat(map(pd.read_csv, sorted(folder.glob(f"{split.name}.*.csv"))), axis=1)
    return scores
