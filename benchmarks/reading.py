"""Reading a 20,000 x 1,916 table, against pyarrow and pandas. Usage: reading.py [ROWS]

Each reader runs three times in a fresh process, after its imports. Memory is the peak above that after the imports.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import pathstrata as ps

SAMPLES = 1916
ARROW = "csv.read_csv(path, csv.ReadOptions({}), csv.ParseOptions(delimiter='\\t'))"
READERS = {
    "pathstrata `read_cohort`": "read_cohort(path)",
    "pathstrata, with values by gene": "read_cohort(path).expression",
    "pyarrow": ARROW.format(""),
    "pyarrow, 16 MB blocks": ARROW.format("block_size=2**24"),
    "pandas": "pandas.read_csv(path, sep='\\t', index_col=0)",
}
PROGRAM = """
import resource, sys, time, pandas, psutil
from pyarrow import csv
from pathstrata import read_cohort
path, before, start = sys.argv[1], psutil.Process().memory_info().rss, time.perf_counter()
{}
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
print(time.perf_counter() - start, peak - before)
"""


def write_table(path, rows):
    rng = np.random.default_rng(0)
    known = sorted({gene for genes in ps.read_gene_sets().values() for gene in genes})
    with path.open("w") as stream:
        print("gene", *(f"sample{n}" for n in range(SAMPLES)), sep="\t", file=stream)
        for gene in [*known, *(f"gene{n}" for n in range(rows))][:rows]:
            print(gene, "\t".join(map("{:.4f}".format, rng.normal(7, 1.5, SAMPLES).tolist())), sep="\t", file=stream)


def measure(statement, path):
    command = [sys.executable, "-c", PROGRAM.format(statement), path]
    runs = [subprocess.run(command, capture_output=True, check=True).stdout.split() for _ in range(3)]
    return np.median(np.array(runs, float), axis=0)


def main(rows):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "expression.tsv")
        write_table(path, rows)
        print(f"{rows:,} x {SAMPLES:,}, {path.stat().st_size / 1e6:.0f} MB; medians of three runs\n")
        results = {name: measure(statement, path) for name, statement in READERS.items()}
    fastest = min(seconds for name, (seconds, _) in results.items() if name.startswith("pyarrow"))
    print("| Reader | Seconds | Against the faster pyarrow | Peak memory, in matrices |\n|---|---|---|---|")
    for name, (seconds, memory) in results.items():
        print(f"| {name} | {seconds:.2f} | {seconds / fastest:.2f} | {memory / (8 * rows * SAMPLES):.1f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20_000)
