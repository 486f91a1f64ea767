"""Programs against PCA, NMF and stabilized-ica, each with as many components: known classes, recurrence and time.

Needs PATHSTRATA_TEST_DATA. Every method gets the same 5,000 genes, scaled in the same way.
"""

import argparse
import subprocess
import tempfile
import time
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import NMF, PCA
from sklearn.metrics import roc_auc_score
from subtype_cohorts import CLASSES, print_table, read

from pathstrata.programs.discovery import find_programs
from pathstrata.programs.ica import activities
from pathstrata.subtypes.profiles import prepare_profiles

# Cohorts of one cancer that share no patients.
ALIKE = [
    ["breast_gse1992", "breast_gse3143", "breast_nki295", "breast_scanb_400", "breast_sotiriou2003"],
    ["glioma_freije", "glioma_phillips", "glioma_tcga_gbm", "glioma_vital"],
    ["crc_gse24549", "crc_tcga_cms"],
    ["bladder_gse1827", "bladder_imvigor210_panel", "bladder_tcga_blca_panel"],
    ["lung_bhattacharjee_harvard", "lung_garber_stanford"],
]


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def pca(values, count):
    return PCA(count, random_state=0).fit(values.T).components_.T


def nmf(values, count):
    positive = values - values.min(axis=1, keepdims=True)
    fit = NMF(count, init="nndsvda", random_state=0)
    weights = fit.fit_transform(positive)
    return weights, fit.components_.T


def components(name, folder):
    """By method: the genes' weights, the samples' activities, and the seconds. The input is kept for stabilized-ica."""
    profiles = prepare_profiles([read(name)], 0.2)
    ours, seconds = timed(find_programs, profiles.values, profiles.genes, [np.arange(len(profiles.samples))], 20, 0)
    values, genes, count = ours.scaled.values - ours.scaled.values.mean(axis=0), ours.weights.index, len(ours)
    np.savez(Path(folder, f"{name}.in.npz"), values=values.astype(float), count=count)
    (axes, pca_seconds), (factors, nmf_seconds) = timed(pca, values, count), timed(nmf, values, count)
    return {
        "pathstrata": (ours.weights, ours.activities, seconds),
        "PCA": (pd.DataFrame(axes, genes), values.T @ axes, pca_seconds),
        "NMF": (pd.DataFrame(factors[0], genes), factors[1], nmf_seconds),
    }


def marking(scores, known):
    """The mean over classes of 5 or more of the AUC of their best component."""
    classes, labelled = known.value_counts().loc[lambda sizes: sizes >= 5].index, known.notna().to_numpy()
    aucs = [[roc_auc_score(known[labelled] == each, score[labelled]) for score in scores.T] for each in classes]
    return np.mean(0.5 + np.abs(np.subtract(aucs, 0.5)).max(axis=1))


def recurring(first, second):
    """The mean |r| of each component with its best match in the other cohort, and the pairs that choose each other."""
    shared = first.index.intersection(second.index)
    r = np.abs(np.corrcoef(first.loc[shared].T, second.loc[shared].T)[: first.shape[1], first.shape[1] :])
    mutual = (r == r.max(axis=0)) & (r == r.max(axis=1, keepdims=True)) & (r > 0.3)
    return np.concatenate([r.max(axis=0), r.max(axis=1)]).mean(), mutual.sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sica", metavar="PYTHON", help="an interpreter that has stabilized-ica")
    given = parser.parse_args()
    warnings.filterwarnings("ignore", "Maximum number of iterations")
    with tempfile.TemporaryDirectory() as folder:
        found = {name: components(name, folder) for name in CLASSES}
        if given.sica:
            script = Path(__file__).with_name("programs_sica.py")
            subprocess.run([given.sica, script, folder], check=True, capture_output=True)
            for name, own in found.items():
                values, fit = (np.load(Path(folder, f"{name}.{end}.npz")) for end in ("in", "out"))
                scores = activities(values["values"], fit["weights"])
                own["stabilized-ica"] = pd.DataFrame(fit["weights"], own["PCA"][0].index), scores, fit["seconds"]
    labels, rows = {name: read(name).clinical[column] for name, column in CLASSES.items()}, []
    for method in next(iter(found.values())):
        auc = np.mean([marking(own[method][1], labels[name]) for name, own in found.items()])
        pairs = [pair for names in ALIKE for pair in combinations(names, 2)]
        r, mutual = np.mean([recurring(*(found[name][method][0] for name in pair)) for pair in pairs], axis=0)
        seconds = np.mean([own[method][2] for own in found.values()])
        rows.append([method, f"{auc:.3f}", f"{r:.3f}", f"{mutual:.1f}", f"{seconds:.2f}"])
    print_table(["Components", "AUC", "Best match in another cohort", "Mutual matches", "Seconds"], rows)
