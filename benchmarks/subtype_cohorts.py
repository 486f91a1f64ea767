"""What the subtype benchmarks share: real cohorts, and a way to run the peers in R."""

import os
import subprocess
import tempfile
from itertools import chain
from pathlib import Path

import numpy as np

import pathstrata as ps

# The column of known classes, and the samples that count.
LABELLED = {
    "nci60_ross2000_esl": ("tissue", ("in_paper_35", 1)),
    "all_chiaretti2004": ("lineage", None),
    "srbct_khan2001": ("subtype", ("subtype", ["EWS", "BL", "NB", "RMS"])),
    "crc_tcga_cms": ("cms", ("cms", ["CMS1", "CMS2", "CMS3", "CMS4"])),
    "breast_sotiriou2003": ("er_ihc", None),
}


def read(name, where=None):
    cohort = ps.read_cohort(Path(os.environ["PATHSTRATA_TEST_DATA"], "cohorts", name))
    return cohort.where(*where) if where else cohort


def run_r(task, matrices, *arguments):
    """The lines that subtype_peers.R writes for each genes x samples matrix, as lists of words."""
    with tempfile.TemporaryDirectory() as folder:
        for number, values in enumerate(matrices):
            np.savetxt(Path(folder, f"{number:03}.tsv"), values)
        script = Path(__file__).with_name("subtype_peers.R").resolve()
        subprocess.run(["Rscript", script, task, *map(str, arguments)], cwd=folder, check=True, capture_output=True)
        return [line.split() for line in Path(folder, "out.txt").read_text().splitlines()]


def print_table(header, rows):
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
