"""Time consensus clustering and the random-set null beside R, and the whole command on a real cohort.

Needs PATHSTRATA_TEST_DATA, and R with ConsensusClusterPlus and fastcluster.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from subtype_cohorts import print_table, run_r

import pathstrata as ps
from pathstrata.stats.consensus import consensus_matrix, resample_clusters
from pathstrata.subtypes.agreement import NullPool, from_pool, null_agreement
from pathstrata.subtypes.clusterers.vote import cluster_samples

GENES, SET_SIZE = 200, 100


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def consensus(values, resamples, starts):
    found = resample_clusters(values.T @ values, range(2, 9), resamples, np.random.default_rng(0), starts)
    return [consensus_matrix(clusters) for clusters in found.values()]


def null(values, labels, sets):
    draw = from_pool(NullPool(np.arange(len(values)), 1), SET_SIZE)
    null_agreement([draw], lambda rows, _: cluster_samples(values[rows], 4), [labels], sets, np.random.default_rng(0))


def command():
    cohort = Path(os.environ["PATHSTRATA_TEST_DATA"], "cohorts", "dlbcl_lenz2008")
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["subtypes", cohort, "--survival", "os", "--quiet", "--out", Path(folder, "out")]
        subprocess.run([sys.executable, "-m", "pathstrata", *arguments], check=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=500)
    parser.add_argument("--draws", type=int, default=1000, help="resamples, and random sets")
    given, rng = parser.parse_args(), np.random.default_rng(0)
    labels = rng.integers(4, size=given.samples)
    values = rng.normal(0, 0.4, (GENES, 4))[:, labels] + rng.normal(size=(GENES, given.samples))
    peers = {name: float(time) for name, time in run_r("speed", [values], given.draws, given.draws, SET_SIZE)}
    consensus(values, 2, 1), null(values, labels, 2)  # compiles the kernels

    def row(task, peer, key, work, *arguments):
        times = []
        for jobs in (1, None):
            with ps.use_jobs(jobs):
                times.append(seconds(work, values, *arguments))
        return task, *(f"{time:.1f}" for time in times), peer, f"{peers[key]:.1f}", f"{peers[key] / times[1]:.1f}"

    print(f"{given.samples} samples, {GENES} genes, {given.draws} resamples for k = 2 to 8, or sets of {SET_SIZE}.\n")
    rows = [
        row("Consensus, one k-means start", "ConsensusClusterPlus, the same", "km", consensus, given.draws, 1),
        row("Consensus, 2k starts (default)", "ConsensusClusterPlus, its default", "hc", consensus, given.draws, None),
        row("Published random-set null", "R loop with fastcluster", "null", null, labels, given.draws),
    ]
    print_table(["Task", "One core (s)", "All cores (s)", "Peer", "Peer (s)", "Ratio"], rows)
    print(f"\nThe whole command on dlbcl_lenz2008, with survival: {seconds(command):.1f} s")
