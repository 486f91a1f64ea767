"""Time `signature --preset paper` from files to report, beside the same steps in R.

Needs R with data.table, matrixStats, Matrix, survival and sva. Prints a Markdown table.
"""

import tempfile
from pathlib import Path

import pandas as pd
from joblib import cpu_count
from simulation import Simulation
from timing import header, pathstrata, row, run

with tempfile.TemporaryDirectory() as name:
    folder, simulation = Path(name), Simulation()
    cohorts, sets = list(simulation.write(folder)), simulation.write_gene_sets(229, folder / "sets.gmt")
    command = "signature", *cohorts, "--survival", "os", "--gene-sets", sets, "--preset", "paper", "--force"
    seconds, _, peak = min(pathstrata(*command, "--out", folder / "ours") for _ in range(2))
    ours = pd.read_table(folder / "ours/tables/signature.tsv", index_col="gene")["weight"]
    header("Program", "Seconds", "Peak MB of one process", "Against pathstrata", "Genes", "The same, with our sign")
    row("pathstrata", seconds, round(peak), "", len(ours), "")
    for label, shuffles in {
        "R, the paper's steps alone": 0,
        "R, with each cohort left out and 199 shuffles": 199,
    }.items():
        script = Path(__file__).with_name("paper_pipeline.R")
        their_seconds, _, peak = run("Rscript", script, sets, shuffles, cpu_count(), *cohorts, folder=folder)
        theirs = pd.read_table(folder / "signature.tsv", index_col="gene")["weight"]
        same = int((theirs == ours.reindex(theirs.index)).sum())
        row(label, their_seconds, round(peak), f"{their_seconds / seconds:.1f}x", len(theirs), same)
