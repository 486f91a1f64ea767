"""The held-out C-index of the default signature, and of its combined model, beside other methods on the same splits.

Needs PATHSTRATA_TEST_DATA, and R with glmnet and ranger. Prints Markdown tables.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats
from survival_peers import GENES_ALONE, WITH_CLINIC, peer_scores
from survival_tasks import CANCERS, DESIGNS, SET_ASIDE, splits_of

import pathstrata as ps
from pathstrata.signatures.analysis import train

GENES, CLINIC, BOTH = "pathstrata, genes", "pathstrata, clinic", "pathstrata, both"
ALL_GENES = "pathstrata, all genes"
REACTOME = ps.read_gene_sets("reactome")


def our_scores(split):
    return predicted(split).assign(**{ALL_GENES: predicted(split, max_genes=0)[GENES]})


def predicted(split, **settings):
    """What `predict` gives. Where it gives no gene score, the samples tie, which is chance."""
    parameters = ps.SignatureParameters.resolve(**settings)
    model = train(split.dataset, REACTOME, parameters, validation=split.held_out, clinic=split.clinic).model
    tables = []
    for held in split.held_out:
        table = pd.DataFrame({GENES: 0.0, CLINIC: np.nan, BOTH: np.nan}, range(len(held.samples)))
        try:
            found = model.predict(held, split.reference(held))
        except ps.InputError:
            found = None
        if found is not None:
            table[GENES] = found["score"].fillna(0)
        if found is not None and model.combined:
            alone = model.model_copy(update={"predicts_alone": False}).predict(held, split.reference(held))
            # A patient whom the genes cannot call still has the clinic, so that no method loses hard patients.
            table[CLINIC], table[BOTH] = (
                alone["combined_score"],
                found["combined_score"].fillna(alone["combined_score"]),
            )
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def judged(split, scores):
    """A row per held-out cohort for all its patients, and one for those who have the clinical variables."""
    outcome = pd.concat([held.clinical.assign(cohort=held.name) for held in split.held_out], ignore_index=True)
    for name, patients in outcome.groupby("cohort"):
        for which, own in {"all": patients, "complete": patients[scores[BOTH][patients.index].notna()]}.items():
            if own["event"].sum() >= 2:
                table = scores.loc[own.index].dropna(axis=1)
                found = {
                    method: ps.concordance(own["time"], own["event"], score).value for method, score in table.items()
                }
                about = {"cancer": split.cancer, "design": split.design, "cohort": name, "patients": which}
                yield about | {"events": own["event"].sum()} | found


def by_cancer(rows, methods):
    """Splits by their events, then the cohorts alike, then the designs alike."""
    keys = [rows[name] for name in ("cancer", "design", "cohort")]
    weights = rows[methods].notna().mul(rows["events"], axis=0)
    cohorts = (rows[methods] * weights).groupby(keys).sum() / weights.groupby(keys).sum()
    return cohorts.groupby(["cancer", "design"]).mean().groupby("cancer").mean()


def print_table(rows, ours, others):
    others = [method for method in others if method in rows]
    aside = rows["cancer"].isin(SET_ASIDE)
    parts = {"All": rows, "Set aside": rows[aside], "The others": rows[~aside]}
    parts |= {design.capitalize(): rows[rows["design"] == design] for design in DESIGNS}
    print(f"\n| C-index | Cancers | {' | '.join([ours, *others])} |\n{'|---' * (len(others) + 3)}|")
    for name, part in parts.items():
        table, cells = by_cancer(part, [ours]), []
        for method in others:
            pair = by_cancer(part[part[method].notna()], [ours, method])
            lead = pair[ours] - pair[method]
            limits = stats.t.interval(0.95, lead.count() - 1, lead.mean(), lead.sem())
            cells.append(f"{pair[method].mean():.3f}<br>{lead.mean():+.3f} ({limits[0]:+.3f}, {limits[1]:+.3f})")
        print(f"| {name} | {len(table)} | {table[ours].mean():.3f} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--geneicl", metavar="PYTHON", help="an interpreter that has geneicl")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="keep the peers' scores here, for the next run")
    given, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as temporary, ps.use_jobs(1):
        for cancer in CANCERS:
            splits = splits_of(cancer)
            peers = peer_scores(splits, (given.keep or Path(temporary)) / cancer, given.geneicl)
            for split in splits:
                rows += judged(split, our_scores(split).join(peers[split.name]))
    table = pd.DataFrame(rows)
    if given.keep:
        table.to_csv(given.keep / "c_indices.tsv", sep="\t", index=False)
    print_table(table[table["patients"] == "all"], GENES, [ALL_GENES, *GENES_ALONE])
    print_table(table[table["patients"] == "complete"], BOTH, [GENES, *GENES_ALONE, CLINIC, *WITH_CLINIC])


if __name__ == "__main__":
    main()
