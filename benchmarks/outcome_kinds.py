"""Several classes and a number: accuracy against glmnet, false signals, and calls on another platform.

    PATHSTRATA_TEST_DATA=DIR python benchmarks/outcome_kinds.py CACHE [accuracy] [nulls] [platforms]

`accuracy` needs R with glmnet, whose predictions are kept in the folder CACHE. Tasks marked * had no part in the
choice of any default.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from outcome_tasks import CLASSES, NUMBERS, Task
from scipy.stats import spearmanr
from signature_tasks import DATA
from sklearn.metrics import roc_auc_score

import pathstrata as ps

RUNS, NULL_GENES, DRAWS = 100, 1000, 20
QUICK = {"permutations": 19, "folds": 3, "repeats": 1, "random_signatures": 0, "jobs": 1}
OF_CLASSES = {
    "mean AUC": lambda y, chances: np.mean([roc_auc_score(y == n, own) for n, own in enumerate(chances.T)]),
    "accuracy": lambda y, chances: np.mean(chances.argmax(axis=1) == y),
    "Brier": lambda y, chances: np.mean(np.sum((np.eye(chances.shape[1])[y] - chances) ** 2, axis=1)),
}
OF_NUMBERS = {
    "Spearman": lambda y, values: spearmanr(y, values[:, 0])[0],
    "Pearson": lambda y, values: np.corrcoef(y, values[:, 0])[0, 1],
    "R squared": lambda y, values: 1 - np.mean((y - values[:, 0]) ** 2) / y.var(),
}
MIXES = {
    "all five": {"LumA": 36, "LumB": 24, "Basal": 16, "Her2": 14, "Normal": 10},
    "mostly basal and HER2": {"LumA": 8, "LumB": 8, "Basal": 44, "Her2": 36, "Normal": 4},
    "luminal only": {"LumA": 60, "LumB": 40},
    "basal and HER2 only": {"Basal": 50, "Her2": 50},
    "basal only": {"Basal": 100},
    "luminal A only": {"LumA": 100},
}


def accuracy(cache):
    """Each measure is of the predictions of all folds together, and a mean over the repeats."""
    Path(cache).mkdir(exist_ok=True)
    sets = ps.read_gene_sets("reactome")
    for names, measures in ((CLASSES, OF_CLASSES), (NUMBERS, OF_NUMBERS)):
        rows = {}
        for task in map(Task.read, names):
            found, theirs = ours(task, sets), task.glmnet(cache)
            rows[task.name] = {("", "samples"): len(task.y)}
            for name, measure in measures.items():
                own, tuned, *fixed = (
                    np.mean([measure(task.y, repeat) for repeat in each])
                    for each in (found, *theirs.transpose(2, 0, 1, 3))
                )
                best = min(fixed) if name == "Brier" else max(fixed)
                rows[task.name] |= {(name, "ours"): own, (name, "glmnet"): tuned, (name, "hindsight"): best}
        table = pd.DataFrame(rows).T
        means = {"mean": table.mean(), "mean of *": table[table.index.str.endswith("*")].mean()}
        print(pd.concat([table, pd.DataFrame(means).T]).round(3).to_string(), flush=True)


def ours(task, sets):
    """Repeats x samples x outputs."""
    x, y = task.cohort.expression.T, task.y

    def predict(held):
        if task.name in CLASSES:
            return ps.DiagnosticSignature(sets, scale="log").fit(x[~held], y[~held]).predict_proba(x[held])
        return ps.QuantitativeSignature(sets, scale="log").fit(x[~held], y[~held]).predict(x[held])[:, None]

    return task.held_out(predict)


def nulls(_):
    """The outcome is shuffled among the samples, and the genes are a random thousand."""
    sets = ps.read_gene_sets("hallmark")
    for name, key in (("colorectal CMS", "class_"), ("colorectal purity", "value")):
        cohort, signals = Task.read(name).cohort, 0
        for seed in range(RUNS):
            y = np.random.default_rng(seed).permutation(cohort.clinical["y"])
            genes, clinical = (
                cohort.expression.sample(NULL_GENES, random_state=seed),
                pd.DataFrame({"y": y}, cohort.samples),
            )
            shuffled = ps.Cohort(genes, clinical, scale="log", keep_symbols=True)
            signals += ps.find_signature(shuffled, sets, seed=seed, **{key: "y"}, **QUICK).signal
        print(f"{name}, shuffled: signal in {signals} of {RUNS} runs", flush=True)


def platforms(_):
    """A PAM50 model of RNA-seq (SCAN-B) on draws of 100 arrays (METABRIC), each as its own reference."""
    training, arrays = (ps.read_cohort(DATA / "collection" / f"breast_{n}") for n in ("scanb_400", "metabric_panel"))
    model = ps.find_signature(training, class_="subtype", genes=arrays.expression.index, **QUICK).model
    labels, rng, rows = arrays.clinical["subtype"], np.random.default_rng(7013), []
    for mix, sizes in MIXES.items():
        for _ in range(DRAWS):
            truth = pd.concat([labels[labels == name].sample(size, random_state=rng) for name, size in sizes.items()])
            plain, labelled = (
                ps.Cohort(arrays.expression[truth.index], own, scale="log") for own in (None, truth.to_frame())
            )
            for name, reference in {"no reference": None, "unlabelled": plain, "labelled": labelled}.items():
                calls = model.predict(plain, reference).set_index("sample")["class"].astype(str)[truth.index]
                called = calls != "unclassified"
                rows.append((mix, name, called.mean(), (called & (calls != truth)).mean()))
    table = pd.DataFrame(rows, columns=["mix", "reference", "called", "wrong"])
    print(table.groupby(["mix", "reference"], sort=False).mean().unstack(sort=False).round(3).to_string())


if __name__ == "__main__":
    for part in (accuracy, nulls, platforms):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(sys.argv[1])
