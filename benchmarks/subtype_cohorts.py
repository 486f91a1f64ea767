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

# Every cohort with known classes, and their column. Samples without a class are clustered, and not scored.
CLASSES = {
    "all_chiaretti2004": "lineage",
    "aml_tcga_laml": "subtype",
    "bladder_gse1827": "histology",
    "bladder_imvigor210_panel": "subtype",
    "bladder_tcga_blca_panel": "subtype",
    "breast_gse1992": "er",
    "breast_gse3143": "er",
    "breast_gse4335": "er",
    "breast_metabric_panel": "subtype",
    "breast_nki295": "er",
    "breast_scanb_400": "subtype",
    "breast_sotiriou2003": "er_ihc",
    "breast_tcga_brca_panel": "subtype",
    "cervix_tcga_cesc_panel": "histology",
    "crc_gse24549": "msi",
    "crc_gse24550": "msi",
    "crc_tcga_cms": "cms",
    "crc_tcga_coadread_panel": "cms",
    "dlbcl_alizadeh2000": "subtype",
    "dlbcl_rosenwald2002": "subtype_partial",
    "glioma_freije": "histology",
    "glioma_phillips": "histology",
    "glioma_tcga_gbm": "subtype",
    "glioma_tcga_gbmlgg_panel": "subtype",
    "glioma_vital": "histology",
    "kidney_kidpack": "subtype",
    "lung_bhattacharjee_harvard": "published_cluster",
    "lung_garber_stanford": "histology",
    "lung_gse29016_first25": "histology_as_published",
    "mesothelioma_tcga_meso_panel": "histology",
    "nci60_ross2000_esl": "tissue",
    "oesophagus_tcga_esca_panel": "histology",
    "ovarian_emtab386_panel": "konecny",
    "ovarian_gse26712_panel": "konecny",
    "ovarian_gse9891_panel": "konecny",
    "ovarian_tcga_panel": "konecny",
    "srbct_khan2001": "subtype",
}


def read(name, where=None):
    root = Path(os.environ["PATHSTRATA_TEST_DATA"])
    cohort = ps.read_cohort(
        next(path for path in (root / "cohorts" / name, root / "collection" / name) if path.exists())
    )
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
