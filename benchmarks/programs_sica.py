"""The stabilized-ica package, for programs.py. It needs an environment of its own, with scikit-learn 1.3."""

import sys
import time
from pathlib import Path

import numpy as np
from sica.base import StabilizedICA

if __name__ == "__main__":
    for path in Path(sys.argv[1]).glob("*.in.npz"):
        given, start = np.load(path), time.perf_counter()
        np.random.seed(0)  # noqa: NPY002  it takes no seed
        fit = StabilizedICA(int(given["count"]), n_runs=30, plot=False, n_jobs=1).fit(given["values"].T)
        np.savez(str(path).replace(".in.", ".out."), weights=fit.S_.T, seconds=time.perf_counter() - start)
