"""Seeded damage to each kind of file gives a result or our own error, and nothing else."""

import gzip
import os
import zlib

import numpy as np
import pytest

import pathstrata as ps
from examples import GENES, PROBES, SAMPLES, TEXTS, files, platform, saved, series_matrix, tabs
from pathstrata.data.endpoints import endpoint_names, read_endpoint

ROUNDS = int(os.environ.get("PATHSTRATA_DAMAGE_ROUNDS", 40))
SCRAPS = [
    b"\t",
    b"\n",
    b'"',
    b",",
    b";",
    b"\r",
    b"\0",
    b"\xff",
    b"#",
    b"!",
    b"^",
    b" ",
    b"-",
    b":",
    b"=",
    b"0",
    b"9" * 5000,
    b"1e999",
    "²".encode(),
]


def damaged(data, rng):
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(len(data) + 1)
        stop = start + rng.integers(1, 30)
        lines, words = data.split(b"\n"), data.split(b"\t")
        line, word = rng.integers(len(lines)), rng.integers(len(words))
        scrap = SCRAPS[rng.integers(len(SCRAPS))]
        data = [
            data[:start],
            data[:start] + data[stop:],
            data[:start] + scrap + data[start:],
            data[:start] + rng.bytes(1) + data[start + 1 :],
            data[:stop] + data[start:],
            b"\n".join(lines[:line] + lines[line + 1 :]),
            b"\n".join(lines[: line + 1] + lines[line:]),
            b"\t".join([*words[:word], scrap, *words[word + 1 :]]),
        ][rng.integers(8)]
    return data


def as_clinical(path):
    cohort = ps.read_cohort(path.with_name("values.tsv"), clinical=path)
    for name in [*endpoint_names(cohort), "start:end:os_event"]:
        read_endpoint(cohort, name)


def as_features(path):
    return ps.read_cohort(path.with_name("probes.txt"), features=path).expression


def as_expression(path):
    return ps.read_cohort(path).expression


STAR = tabs(
    ["# gene-model"],
    ["gene_id", "gene_name", "unstranded", "stranded_first"],
    ["N_unmapped", "", 9, 9],
    ["g1", "MYC", 5, 2],
    ["g2", "TP53", 70, 3],
)
CLINICAL = tabs(
    ["sample", "os_days", "os_event", "start", "end"],
    *([name, 10.5, "Dead", "13/02/2010", "3 Mar 2011"] for name in SAMPLES),
)
CASES = {name: (as_expression, data) for name, data in files().items()} | {
    name: (read, text if isinstance(text, bytes) else text.encode())
    for name, read, text in [
        ("packed.tsv.gz", as_expression, gzip.compress(TEXTS["plain.tsv"].encode(), mtime=0)),
        (
            "GSM1.txt",
            as_expression,
            "^SAMPLE = GSM1\n!Sample_characteristics_ch1 = age: "
            "3\n!sample_table_begin\nID_REF\tVALUE\na\t1\n!sample_table_end\n",
        ),
        ("star.tsv", as_expression, STAR),
        (
            "sheet.tsv",
            as_expression,
            tabs(["File ID", "File Name", "Sample ID"], [1, "a.tsv", "s1"], [2, "a.tsv", "s2"]),
        ),
        ("clinical.tsv", as_clinical, CLINICAL),
        ("series.txt", as_clinical, series_matrix()),
        ("labels.cls", as_clinical, "3 2 1\n# A B\n0 1 0\n"),
        ("GPL9.annot", as_features, platform()),
        ("features.tsv", as_features, tabs(["probe", "symbol"], *zip(PROBES, GENES, strict=True))),
        ("sets.gmt", ps.read_gene_sets, tabs(["one", "first", *GENES], ["two", "na", *GENES[:2]])),
        ("sets.tsv", ps.read_gene_sets, tabs(["set", "gene"], *zip("aabb", GENES, strict=True))),
        ("weights.tsv", ps.load_model, tabs(["gene", "weight"], *zip(GENES, [1, -0.5, 2, 3], strict=True))),
    ]
}


@pytest.mark.parametrize("name", CASES)
def test_damaged_files_give_a_result_or_our_own_error(tmp_path, name):
    read, data = CASES[name]
    for other, text in [("values.tsv", TEXTS["plain.tsv"]), ("probes.txt", series_matrix()), ("a.tsv", STAR)]:
        saved(tmp_path, other, text)
    refused = 0
    for seed in range(ROUNDS):
        path = tmp_path / f"{seed}_{name}"
        path.write_bytes(damaged(data, np.random.default_rng([seed, zlib.crc32(name.encode())])))
        try:
            read(path)
        except ps.InputError:
            refused += 1
    assert refused > 0
