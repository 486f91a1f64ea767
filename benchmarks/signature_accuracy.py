"""The held-out AUC of the default signature for one class beside glmnet's, on the same splits of real cohorts.

Needs PATHSTRATA_TEST_DATA, and R with glmnet. Prints Markdown tables. survival_accuracy.py does this for survival.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from signature_peers import CLASS_PEERS
from signature_tasks import DATA, UNSEEN, all_splits

import pathstrata as ps
from pathstrata.dataset.dataset import Dataset
from pathstrata.outcomes.binary import BinarySpec
from pathstrata.signatures.analysis import train
from pathstrata.stats.estimate import mean_over_repeats, weighted_mean

REACTOME = ps.read_gene_sets("reactome")
KEGG = ps.read_gene_sets(DATA / "genesets" / "kegg_2011_orgHs.symbols.gmt")
DEFAULT, PLAIN = "default", "default without pathways"


def found(split, sets, preset):
    outcome_spec = BinarySpec(target=("event", "1"))
    return train(
        Dataset.of(split.training, outcome_spec), sets, ps.SignatureParameters.resolve(preset, outcome_spec.PAPER)
    )


def predicted(model, split):
    """What `predict` gives. Where it refuses, every sample ties, which is chance."""
    reference = split.training[0] if split.training[0].name == split.held_out.name else None
    try:
        return model.predict(split.held_out, reference)["score"].fillna(0).to_numpy()
    except ps.InputError:
        return np.zeros(len(split.held_out.samples))


def run(split):
    """Each method's AUC, and the genes of the first two."""
    default = found(split, REACTOME, "default")
    selection = default.fit.learner.fit_without_pathways(default.fit.training)
    rows, (weights,) = selection.genes, selection.gene_weights
    plain = pd.Series(weights / default.fit.training.sd[rows], default.fit.trainer.genes[rows])
    held = split.held_out.expression.reindex(plain.index)
    scores = {DEFAULT: predicted(default.model, split), PLAIN: plain @ held.sub(held.mean(axis=1), axis=0).fillna(0)}
    scores["published"] = predicted(found(split, KEGG, "paper").model, split)
    scores |= {name: peer(split) for name, peer in CLASS_PEERS.items()}
    time, event = split.held_out.clinical[["time", "event"]].to_numpy().T
    estimates = {name: ps.concordance(time, event, np.asarray(score)) for name, score in scores.items()}
    return estimates, {DEFAULT: set(default.model.weights.index), PLAIN: set(plain.index)}


def pooled(rows, estimate_of):
    """Over the splits of each repeat by events, over the repeats, then over the tasks."""
    by_task = []
    for _, task in rows.groupby("task", sort=False):
        repeats = [
            weighted_mean(list(map(estimate_of, r["estimates"])), r["events"]) for _, r in task.groupby("repeat")
        ]
        by_task.append(mean_over_repeats(repeats))
    return weighted_mean(by_task, [1] * len(by_task))


def print_table(rows, title):
    chosen_on = rows[~rows["task"].isin(UNSEEN)]
    groups = {**dict(list(chosen_on.groupby("task", sort=False))), "**all of these**": chosen_on}
    groups |= {f"{task}*": part for task, part in rows.groupby("task", sort=False) if task in UNSEEN}
    methods = list(rows["estimates"].iloc[0])
    print(f"\n| {title} | {' | '.join(methods)} |\n{'|---' * (len(methods) + 1)}|")
    for name, part in groups.items():
        cells = [f"{pooled(part, lambda found: found[DEFAULT]).value:.3f}"]
        for method in methods[1:]:
            own = pooled(part, lambda found, method=method: found[method])
            lead = pooled(part, lambda found, method=method: found[DEFAULT].minus(found[method]))
            cells.append(f"{own.value:.3f}<br>{lead.value:+.3f} ({lead.lower:+.3f}, {lead.upper:+.3f})")
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    rows = []
    with ps.use_jobs(1):
        for split in all_splits():
            estimates, genes = run(split)
            about = {"task": split.task, "repeat": split.repeat}
            rows.append(
                about | {"events": split.held_out.clinical["event"].sum(), "estimates": estimates, "genes": genes}
            )
    table = pd.DataFrame(rows)
    print_table(table, "AUC")
    print("\n| Genes shared by two folds (Jaccard) | with pathways | without |\n|---|---|---|")
    for task, part in table.groupby("task", sort=False):
        overlaps = (
            np.mean([len(a[name] & b[name]) / len(a[name] | b[name]) for a, b in combinations(part["genes"], 2)])
            for name in (DEFAULT, PLAIN)
        )
        print(f"| {task} | {' | '.join(f'{overlap:.2f}' for overlap in overlaps)} |")


if __name__ == "__main__":
    main()
