"""How well known classes are recovered when k is not given, in every shared cohort that has such classes.

Needs PATHSTRATA_TEST_DATA, and R with ConsensusClusterPlus. No method sees a clinical column. The peers try k = 2 to 8.
"""

import argparse

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cophenet, fcluster, linkage
from scipy.spatial.distance import pdist
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA
from sklearn.metrics import silhouette_score
from subtype_cohorts import CLASSES, print_table, read, run_r

import pathstrata as ps
from pathstrata.stats.geometry import mean_centred
from pathstrata.subtypes.feature_matrix import feature_genes
from pathstrata.subtypes.profiles import prepare_profiles

KS = range(2, 9)
NAMES = {
    "ours": "pathstrata",
    "silhouette": "k-means, silhouette",
    "silhouette_scaled": "the same, scaled genes",
    "ccp_km": "consensus k-means, PAC",
    "ccp_ward": "consensus Ward, PAC",
    "nmf": "NMF, cophenetic",
}


def by_silhouette(values):
    points = PCA(min(30, *values.shape), random_state=0).fit_transform(values.T)
    found = [KMeans(k, n_init=20, random_state=0).fit_predict(points) for k in KS]
    return max(found, key=lambda clusters: silhouette_score(points, clusters))


def by_cophenetic(values, runs=10):
    """The consensus of each sample's largest factor over random starts (Brunet et al. 2004)."""
    positive, best = (values - values.min(axis=1, keepdims=True)).T.astype(np.float32), []
    for k in KS:
        fits = [NMF(k, init="random", random_state=run, max_iter=100, tol=1e-3) for run in range(runs)]
        largest = [(fit.fit_transform(positive) * fit.components_.sum(axis=1)).argmax(axis=1) for fit in fits]
        apart = pdist(np.transpose(largest), "hamming")
        tree = linkage(apart, "average")
        best.append((np.nan_to_num(cophenet(tree, apart)[0]), -k, fcluster(tree, k, "maxclust")))
    return max(best, key=lambda each: each[:2])[2]


def peers(cohort, with_r):
    values = mean_centred(prepare_profiles([cohort], 0.2).values.astype(float))
    values = values[feature_genes(values.var(axis=1), 10, 1000)]
    scaled = values / np.sqrt(values.std(axis=1, keepdims=True))
    found = {"silhouette": by_silhouette(values), "silhouette_scaled": by_silhouette(scaled)}
    found["nmf"] = by_cophenetic(values[feature_genes(values.var(axis=1), 0, 1000)])
    return found | {method: clusters for method, *clusters in (run_r("number", [values]) if with_r else [])}


def judge(name, with_peers, with_r):
    cohort = read(name)
    known, bare = cohort.clinical[CLASSES[name]], ps.Cohort(cohort.expression, scale="log", keep_symbols=True)
    result = ps.find_subtypes(bare, null_sets=0, resamples=20, jobs=1)
    found = {"ours": result.assignments.set_index("sample")["subtype"].reindex(cohort.samples).to_numpy()}
    found |= peers(cohort, with_r) if with_peers else {}
    aris = {
        method: ps.adjusted_rand_index(np.asarray(clusters), known.to_numpy()) for method, clusters in found.items()
    }
    return {"Cohort": name, "Classes": known.nunique(), "Verdict": result.summary.get("verdict"), "k": result.k} | aris


if __name__ == "__main__":
    import warnings

    from joblib import Parallel, delayed

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--no-r", action="store_true", help="leave out the peers in R")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    warnings.filterwarnings("ignore", "Maximum number of iterations")
    rows = Parallel(given.jobs)(delayed(judge)(name, not given.no_peers, not given.no_r) for name in CLASSES)
    table = pd.DataFrame(rows)
    methods = [method for method in NAMES if method in table]
    lines = [[*row.iloc[:4], *(f"{ari:.2f}" for ari in row[methods])] for _, row in table.iterrows()]
    mean = ["Mean", "", "", "", *(f"{ari:.3f}" for ari in table[methods].mean())]
    print_table([*table.columns[:4], *map(NAMES.get, methods)], [*lines, mean])
