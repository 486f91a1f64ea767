"""Time whole commands, from start-up to the written result, with their peak memory. Prints Markdown tables.

`small` needs PATHSTRATA_TEST_DATA. The other sizes are simulated; `large` needs 5 GB of disk and 10 GB of memory.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
from simulation import Simulation
from timing import header, pathstrata, row

# Each study with its numbers of gene sets.
SIZES = {
    "genes": {Simulation(): (229, 10_000), Simulation(rough=True): (229, 10_000)},
    "probes": {Simulation(features=54_675): (229,)},
    "large": {Simulation(20_000): (229,), Simulation(20_000, rough=True): (10_000,)},
}


def out(name):
    return "--out", name, "--force"


def every_command(cohorts, others, sets=()):
    """In an order in which each finds what it needs."""
    survival = "--survival", "os"
    return {
        "`inspect`": ("inspect", *cohorts, *sets),
        "`signature`": ("signature", *cohorts, *survival, *sets, *out("signature")),
        "`signature --preset paper`": ("signature", *cohorts, *survival, *sets, "--preset", "paper", *out("paper")),
        "`subtypes`": ("subtypes", *cohorts, *survival, *sets, *out("subtypes")),
        "`validate`": ("validate", "signature/model.json", *others, *out("validation")),
        "`merge`": ("merge", *cohorts, *out("merged")),
        "`score`, the merged cohort": ("score", "merged", *sets, *out("scores.tsv")),
        "`predict`, the merged cohort": ("predict", "signature/model.json", "merged", *out("predictions.tsv")),
        "`run`, the signature's study file": ("run", "signature/study.toml", *out("again")),
    }


def small(folder):
    """The first run of each has no compiled kernels, as after installation."""
    cohorts = Path(os.environ["PATHSTRATA_TEST_DATA"], "cohorts")
    *gliomas, fourth = (cohorts / f"glioma_{name}" for name in ("freije", "phillips", "vital", "ducray"))
    pd.read_table(fourth / "expression.tsv.gz").iloc[:, :2].to_csv(folder / "one.tsv", sep="\t", index=False)
    lenz = "subtypes", cohorts / "dlbcl_lenz2008", "--survival", "os"
    commands = {
        "`--help`": ("--help",),
        "`demo`": ("demo", "--force"),
        **every_command(gliomas, [fourth]),
        "`predict`, one sample": ("predict", "signature/model.json", "one.tsv", *out("one_score.tsv")),
        "`subtypes`, Lenz": (*lenz, *out("lenz")),
        "`subtypes --preset paper`, Lenz": (*lenz, "--preset", "paper", "--k", 2, *out("lenz")),
    }
    header("Command", "First run, s", "Later runs, s", "Peak MB")
    for number, (name, arguments) in enumerate(commands.items()):
        first, later = (pathstrata(*arguments, folder=folder, NUMBA_CACHE_DIR=folder / f"cache{number}") for _ in "12")
        row(name, first[0], later[0], round(later[2]))


def simulated(folder, simulation, set_counts, main_only):
    cohorts = list(simulation.write(folder))
    (other,) = Simulation(1916 // 13, simulation.features, cohorts=1, first_cohort=13).write(folder)
    matrix = simulation.features * simulation.samples * 8 / 1e6
    kind = "with gaps and ties" if simulation.rough else "complete"
    header(f"{simulation.features:,} x {simulation.samples:,}, {kind}", "Sets", "Seconds", "Peak MB", "Of the limit")
    for count in set_counts:
        sets = "--gene-sets", simulation.write_gene_sets(count, folder / "sets.gmt")
        commands = every_command(cohorts, [other], sets)
        commands["`signature --class`"] = "signature", *cohorts, "--class", "subtype=B", *sets, *out("class")
        whole = count == 229 and not simulation.rough and not main_only
        for name, arguments in commands.items():
            if whole or name in ("`signature`", "`subtypes`"):
                seconds, _, peak = pathstrata(*arguments, folder=folder)
                row(name, f"{count:,}", seconds, f"{peak:,.0f}", f"{peak / (3 * matrix + 400):.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("size", choices=["small", *SIZES])
    size = parser.parse_args().size
    with tempfile.TemporaryDirectory() as name:
        if size == "small":
            small(Path(name))
        for simulation, set_counts in SIZES.get(size, {}).items():
            simulated(Path(name, "study"), simulation, set_counts, main_only=size == "large")
            shutil.rmtree(Path(name, "study"))
