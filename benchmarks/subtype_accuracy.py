"""How well known classes are recovered with k given, on the same 85% subsamples for every method.

Needs PATHSTRATA_TEST_DATA, and R with ConsensusClusterPlus and NMF. The peers get the top 10% of genes by variance.
"""

import argparse

import numpy as np
from sklearn.cluster import KMeans
from subtype_cohorts import LABELLED, print_table, read, run_r

import pathstrata as ps
from pathstrata.stats.geometry import median_centred
from pathstrata.stats.kmeans import k_means
from pathstrata.subtypes.feature_matrix import feature_genes
from pathstrata.subtypes.profiles import prepare_profiles

NAMES = {
    "default": "pathstrata",
    "converged": "k-means, best of 1,000 Hartigan starts",
    "sklearn": "scikit-learn KMeans, 100 starts",
    "ccp_km": "ConsensusClusterPlus, k-means",
    "ccp_pam": "ConsensusClusterPlus, PAM",
    "ccp_ward": "ConsensusClusterPlus, Ward",
    "ccp_hc": "ConsensusClusterPlus, average linkage (its default)",
    "nmf_shifted": "NMF, each gene less its minimum",
    "nmf_split": "NMF, positive and negative parts",
    "paper": "`--preset paper`",
}


def judge(name, subsamples, sets, peers):
    """Each method's ARI on each subsample."""
    column, where = LABELLED[name]
    cohort, rng = read(name, where), np.random.default_rng(2024)
    k, count = cohort.clinical[column].nunique(), len(cohort.samples)
    parts = [
        cohort.subset(cohort.samples[rng.permutation(count)[: round(0.85 * count)]].sort_values())
        for _ in range(subsamples)
    ]
    found, matrices = {method: [] for method in NAMES}, []
    for part in parts:
        for preset in ("default", "paper"):
            result = ps.find_subtypes(part, sets, k=k, preset=preset, null_sets=0, resamples=20, jobs=1)
            found[preset].append(result.assignments["subtype"].to_numpy())
        values = median_centred(prepare_profiles([part], 0.2).values.astype(float))
        values = values[feature_genes(values.var(axis=1), 10, 1)]
        found["converged"].append(k_means(values.T @ values, k, 1000, rng)[0])
        found["sklearn"].append(KMeans(k, n_init=100, random_state=0).fit_predict(values.T))
        matrices.append(values)
    for method, *clusters in run_r("accuracy", matrices, k) if peers else []:
        found[method].append(clusters)
    labels = [part.clinical[column].to_numpy() for part in parts]
    return {
        method: list(map(ps.adjusted_rand_index, found[method], labels, strict=True))
        for method in NAMES
        if found[method]
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--subsamples", type=int, default=10)
    parser.add_argument("--no-r", action="store_true", help="leave out the peers in R")
    given, sets = parser.parse_args(), ps.read_gene_sets()
    scores = [judge(name, given.subsamples, sets, not given.no_r) for name in LABELLED]
    means = {method: [np.mean(cohort[method]) for cohort in scores] for method in scores[0]}
    rows = [[NAMES[method], *(f"{ari:.2f}" for ari in row), f"{np.mean(row):.3f}"] for method, row in means.items()]
    print_table(["Mean ARI", *LABELLED, "Mean"], rows)
