"""Small stand-ins, in the working folder or on the mirror, for the files that the manual's examples name."""

import gzip
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from affy import synthetic
from support import write_cohort

import pathstrata as ps
from examples import series_matrix, tabs

GEO = "https://ftp.ncbi.nlm.nih.gov/geo"
XENA = "https://tcga.xenahubs.net/download"
KEGG = "https://rest.kegg.jp"
BIOCONDUCTOR = "https://bioconductor.org/packages/3.18/data/annotation/src/contrib"


@cache
def _tables():
    """The demo's most variable genes, with its lineages as histologies and a made-up survival that follows them."""
    demo, rng = ps.demo_cohort(), np.random.default_rng(0)
    genes = demo.expression.var(axis=1).nlargest(300).index.union(ps.load_model("lung-prognosis-43").weights.index)
    expression = demo.expression.loc[genes.intersection(demo.expression.index)]
    is_b = demo.clinical["lineage"] == "B"
    clinical = pd.DataFrame({"histology": is_b.map({True: "adenocarcinoma", False: "squamous"})}).assign(
        os_months=rng.exponential(np.where(is_b, 60, 15)).round(1) + 1,
        os_event=rng.binomial(1, 0.8, len(is_b)),
        age=rng.integers(40, 80, len(is_b)),
        stage=rng.choice(["I", "II", "III"], len(is_b)),
    )
    return expression, clinical


def write_placeholders():
    expression, clinical = _tables()
    for start, name in enumerate(["cohort_a", "cohort_b", "cohort_c"]):
        write_cohort(Path(name), expression.iloc[:, start::3], clinical.iloc[start::3])
    expression.iloc[:, 2::3].to_csv("new_samples.tsv", sep="\t")


def serve_public_data(mirror):
    expression, clinical = _tables()
    expression, clinical = expression.iloc[:, ::3], clinical.iloc[::3]
    barcodes = [f"TCGA-05-{number:04}-01" for number in range(len(clinical))]
    survival = clinical[["os_months", "os_event"]].set_axis(barcodes)
    genes = list(enumerate(expression.index))
    probes = tabs(["ID", "Gene symbol"], *zip(synthetic.SETS, expression.index, strict=False))
    packed = {
        f"{GEO}/series/GSE31nnn/GSE31210/matrix/GSE31210_series_matrix.txt.gz": series_matrix(
            "GSE31210", "GPL570", synthetic.SETS[:4]
        ),
        f"{GEO}/platforms/GPLnnn/GPL570/annot/GPL570.annot.gz": (
            f"^PLATFORM = GPL570\n!platform_table_begin\n{probes}!platform_table_end\n"
        ),
        f"{XENA}/TCGA.LUAD.sampleMap/HiSeqV2.gz": expression.set_axis(barcodes, axis=1).to_csv(sep="\t"),
        f"{XENA}/survival/LUAD_survival.txt.gz": survival.to_csv(sep="\t", index_label="sample"),
    }
    mirror.files |= {url: gzip.compress(content.encode()) for url, content in packed.items()} | {
        f"{GEO}/series/GSE31nnn/GSE31210/matrix/": '<a href="GSE31210_series_matrix.txt.gz">matrix</a>',
        f"{KEGG}/list/pathway/hsa": tabs(*([f"hsa{number:05}", f"Pathway {number}"] for number in range(10))),
        f"{KEGG}/link/hsa/pathway": tabs(*([f"path:hsa{number % 10:05}", f"hsa:{number}"] for number, _ in genes)),
        f"{KEGG}/list/hsa": tabs(*([f"hsa:{number}", "CDS", "1", f"{gene}; a gene"] for number, gene in genes)),
        f"{BIOCONDUCTOR}/hgu133plus2cdf_2.18.0.tar.gz": synthetic.r_package("toycdf"),
        f"{BIOCONDUCTOR}/hgu133plus2probe_2.18.0.tar.gz": synthetic.r_package("toyprobe"),
    }


def write_raw_arrays(_mirror):
    scans = {f"GSM{seed + 1}": synthetic.binary_cel(synthetic.scan(seed), "HG-U133_Plus_2") for seed in range(6)}
    files = [(f"{sample}.CEL", scan) for sample, scan in scans.items()]
    for path, members in {"GSE31210_RAW.tar": files, "raw/a_RAW.tar": files[:3], "raw/b_RAW.tar": files[3:]}.items():
        synthetic.write(Path(path), synthetic.tar(dict(members)))
    pd.DataFrame({"sample": list(scans), "age": range(60, 66)}).to_csv("patients.csv", index=False)
    pd.DataFrame({"sample": list(scans), "study": list("aaabbb")}).to_csv("studies.csv", index=False)
