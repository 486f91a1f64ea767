import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import noise, real_data

import pathstrata as ps

LOGS = noise(0, 12)


def genes_of(*ids, **options):
    table = pd.DataFrame(np.arange(2.0 * len(ids)).reshape(-1, 2) + 5, list(ids), ["a", "b"])
    return ps.Cohort(table, scale="log", **options)


@pytest.mark.parametrize(
    ("scale", "values", "expected"),
    [
        ("log", LOGS, LOGS),
        ("log", 4 * (LOGS - 8), 4 * (LOGS - 8)),
        ("log-ratio", LOGS - 8, LOGS - 8),
        ("linear", 2**LOGS - 1, LOGS),
        ("ratio", 2 ** (LOGS - 8), LOGS - 8),
    ],
)
def test_scale_is_detected_and_converted(scale, values, expected):
    cohort = ps.Cohort(values)
    assert cohort.scale == scale
    assert "detected" in cohort.notes[0]
    assert_allclose(cohort.expression, expected, atol=1e-12)


def test_counts_do_not_depend_on_library_size_or_on_other_samples():
    counts = (2 ** (2 * LOGS - 12)).round()
    cohort = ps.Cohort(counts * np.arange(1, 13))
    assert cohort.scale == "counts"
    assert_allclose(cohort.expression, np.log2(1e6 * counts / counts.sum() + 1))
    assert_allclose(ps.Cohort(counts.iloc[:, :1]).expression, cohort.expression.iloc[:, :1])


def test_a_stated_scale_wins_unless_it_is_impossible():
    assert_allclose(ps.Cohort(LOGS, scale="linear").expression, np.log2(LOGS + 1))
    with pytest.raises(ps.InputError, match=r"are negative.*--scale log"):
        ps.Cohort(LOGS - 8, scale="counts")


@pytest.mark.slow
def test_a_real_cohort_of_each_scale_and_platform_gets_its_documented_scale():
    ratios = ["breast", "dlbcl_alizadeh", "dlbcl_rosenwald", "lung_garber", "nci60", "srbct"]
    scales = dict.fromkeys(ratios, "log-ratio") | {"crc": "counts"}
    scales |= {"lung_gse29016": "linear"}
    alike = ("glioma_ducray", "glioma_phillips", "glioma_vital", "lung_gse50081", "nci60_ross2000")
    alike += ("lung_tcga_luad", "lung_tcga_lusc")  # the reproduction reads these
    folders = [folder for folder in real_data("cohorts").iterdir() if folder.name not in alike]
    found = {folder.name: ps.read_cohort(folder).scale for folder in folders}
    assert len(found) >= 13
    assert found == {name: next((s for start, s in scales.items() if name.startswith(start)), "log") for name in found}


@pytest.mark.parametrize(
    ("written", "symbol"),
    [
        ("SGOL1", "SGO1"),
        ("CDC2", "CDK1"),
        ("tp53", "TP53"),
        ("7157", "TP53"),
        ("ENSG00000141510.16", "TP53"),
        ("TP53|7157", "TP53"),
        ("HLA.DRA", "HLA-DRA"),
        ("2-Sep", "SEPTIN2"),
        ("Mar-05", "MARCHF5"),
        ("P40", "P40"),
        ("my_transgene", "my_transgene"),
    ],
)
def test_gene_ids_become_current_symbols_unless_ambiguous(written, symbol):
    assert list(genes_of(written).expression.index) == [symbol]
    assert list(genes_of(written, "EGFR", keep_symbols=True).symbols.dropna()) in ([written, "EGFR"], ["EGFR"])


def test_dates_are_restored_and_reported_but_never_guessed():
    cohort = genes_of("1-Mar", "1-Mar", "2-Sep", "EGFR", "TP53 /// EGFR")
    assert list(cohort.expression.index) == ["EGFR", "SEPTIN2"]
    assert "2-Sep to SEPTIN2" in " ".join(cohort.notes)
    assert "several genes and were left out: 1-Mar" in " ".join(cohort.notes)


def test_an_alias_is_not_merged_into_a_gene_that_has_its_own_row():
    assert list(genes_of("CDC2", "CDK1").expression.index) == ["CDC2", "CDK1"]


def test_row_numbers_are_not_taken_for_entrez_ids():
    assert set(genes_of(*range(12, 40)).expression.index) == {str(number) for number in range(12, 40)}


def test_probes_are_averaged_over_those_measured():
    probes = pd.DataFrame({"a": [2, 8, 5, 1], "b": [np.nan, 3, 5, 1]}, ["p1", "p2", "p3", "p4"])
    features = pd.DataFrame({"probe": ["p3", "p2", "p1", "p4"], "Gene Symbol": ["EGFR", "TP53", "TP53", None]})
    cohort = ps.Cohort(probes, features=features, scale="log")
    assert cohort.expression.to_dict("index") == {"EGFR": {"a": 5, "b": 5}, "TP53": {"a": 5, "b": 3}}
    assert_allclose(cohort.gene_values("geometric").loc["TP53"], [4, 3])
    assert_allclose(
        ps.Cohort(probes, features=features, scale="log-ratio").gene_values("geometric").loc["TP53"], [5, 3]
    )


@pytest.mark.parametrize(
    ("samples", "listed"),
    [
        (["a", "b", "c"], ["a", "b", "c"]),
        (["X01005", "X01010", "X3002"], ["01005", "01010", "3002"]),
        (["01005", "01010", "03002"], [1005, 1010, 3002]),
        (
            ["TCGA.05.4249.01A", "TCGA.05.4250.01A", "TCGA.05.4382.11A"],
            ["TCGA-05-4249", "TCGA-05-4250", "TCGA-05-4382"],
        ),
    ],
)
def test_clinical_rows_are_joined_by_id(samples, listed):
    clinical = pd.DataFrame({"age": [50, 60, 70, 80], "id": [*listed, "extra"]}).iloc[::-1]
    cohort = ps.Cohort(LOGS.iloc[:, :3].set_axis(samples, axis=1), clinical)
    assert cohort.clinical["age"].to_dict() == dict(zip(samples, [50, 60, 70], strict=True))
    assert "1 clinical rows have no expression data: extra" in cohort.notes[-1]


@pytest.mark.parametrize(
    ("expression", "clinical", "message"),
    [
        (LOGS, pd.DataFrame({"age": range(12)}), "No column of the clinical table"),
        (LOGS, pd.DataFrame({"age": [1, 2]}, ["s000", "s000"]), "rows that disagree for s000"),
        (LOGS.set_axis(["a"] * 12, axis=1), None, "several columns for the samples a"),
        (LOGS.assign(s003=np.nan), None, "no measurement for the samples s003"),
    ],
)
def test_tables_that_do_not_fit_are_refused(expression, clinical, message):
    with pytest.raises(ps.InputError, match=message):
        ps.Cohort(expression, clinical)


def test_where_matches_as_people_type():
    cohort = ps.Cohort(
        LOGS, pd.DataFrame({"Kind": ["Tumour", "normal", None] * 4, "arm": [1.0, 2.0] * 6}, LOGS.columns)
    )
    assert list(cohort.where("kind", "tumour").where("arm", "1").expression.columns) == ["s000", "s006"]
    with pytest.raises(ps.InputError, match="Choose from: Tumour, normal"):
        cohort.where("kind", "tumor")


def test_a_cohort_is_frozen_and_apart_from_its_input():
    table = LOGS.copy()
    cohort = ps.Cohort(table)
    table.iloc[0, 0] = 0
    assert cohort.expression.iloc[0, 0] == LOGS.iloc[0, 0]
    with pytest.raises(dataclasses.FrozenInstanceError):
        cohort.scale = "linear"


def test_the_demo_cohort_has_its_published_makeup():
    clinical = ps.demo_cohort().clinical
    assert clinical["lineage"].value_counts().to_dict() == {"B": 95, "T": 33}
    assert (clinical["relapse_days"].count(), clinical["relapse_event"].sum()) == (88, 64)
