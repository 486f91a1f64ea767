"""`inspect` finds what was planted and nothing else, and reports show the same."""

import json

import numpy as np
import pandas as pd
import pytest
from support import SETS, noise, outcome_cohort, outcome_tables, quick_signature, write_cohort

import pathstrata as ps
from pathstrata.analyses.inspecting import inspect
from pathstrata.cli.main import main


def found(cohorts, **options):
    return {(finding.check, finding.samples) for finding in inspect(cohorts, SETS, **options).findings}


def with_sex(seed):
    expression, clinical = outcome_tables(seed, 40)
    male = np.arange(40) % 2
    expression.loc["RPS4Y1"], expression.loc["XIST"] = expression.iloc[-1] + 4 * male, expression.iloc[-2] - 4 * male
    return expression, clinical.assign(gender=np.where(male, "M", "female"))


@pytest.mark.parametrize("seed", range(3))
def test_clean_cohorts_have_no_findings(seed):
    assert not found([ps.Cohort(*with_sex(seed)), outcome_cohort(seed + 10, 60, name="t")])


def test_planted_faults_are_found_in_any_order():
    expression, clinical = with_sex(0)
    expression["s002"] = (
        expression["s000"]
        + 0.4 * (noise(7, 1).iloc[:, 0] - noise(8, 1).iloc[:, 0]).reindex(expression.index, fill_value=0) * 0.5
    )
    expression.iloc[:600, 5] = expression.iloc[599::-1, 5].to_numpy()
    expression.loc["RPS4Y1", "s009"] -= 4  # a man's tumour that lost Y
    expression.iloc[100:400, 20] = np.nan
    clinical.loc[["s010", "s011"], "gender"] = ["M", "F"]
    expected = {
        ("duplicate", ("s000", "s002")),
        ("outlier", ("s005",)),
        ("sex_mismatch", ("s010", "s011")),
        ("missing_values", ("s020",)),
    }
    assert found(ps.Cohort(expression, clinical)) == found(ps.Cohort(expression.iloc[::-1, ::-1], clinical)) == expected


def test_samples_that_were_normalised_again_for_another_cohort_are_found():
    first, second = noise(0, 40), noise(1, 30, "t")
    second.iloc[:, :2] = first.iloc[:, 3:5].to_numpy()
    second = 1.5 * second + np.random.default_rng(5).normal(size=(600, 1))
    assert found([ps.Cohort(first), ps.Cohort(second)]) == {("duplicate", ("t000", "t001"))}


def test_one_patient_in_two_cohorts_is_found_by_barcode():
    cohorts = [
        ps.Cohort(noise(seed, 6).set_axis([f"TCGA-AB-{5 * seed + n:04}-01" for n in range(6)], axis=1))
        for seed in (0, 1)
    ]
    assert found(cohorts) == {("shared_samples", ("TCGA-AB-0005-01",))}


def test_outcomes_confounded_with_cohort_are_found():
    first, (expression, clinical) = outcome_cohort(0, 60), outcome_tables(1, 60, name="t")
    sooner = ps.Cohort(expression, clinical.assign(os_months=clinical["os_months"] / 8))
    assert found([first, sooner]) == found([first, sooner], survival="os") == {("confounding", ())}
    assert not found([first, sooner], survival="rfs")
    cases = ps.Cohort(expression, clinical.assign(group="case"))
    assert found([first, cases], class_="group=case") == {("confounding", ())}


def test_duplicates_are_kept_and_never_split():
    expression, clinical = outcome_tables(0, 60)
    copies = ["s003", "s017", "s030", "s031", "s055"]
    expression[copies] = expression[["s003"]].to_numpy() + np.random.default_rng(0).normal(0, 0.01, (600, 5))
    result = quick_signature(ps.Cohort(expression, clinical), survival="os")
    scores = result.held_out.evaluations[0].predictions
    assert scores["sample"].nunique() == 60
    assert (scores[scores["sample"].isin(copies)].groupby("repeat")["fold"].nunique() == 1).all()


def test_inspect_prints_the_facts(tmp_path, capsys):
    ids = ["ENSG00000141510.16", "ENSG00000146648", "ENSG00000136997", "ENSG99999999999"]
    clinical = pd.DataFrame(
        {"os_years": [1, 2, 3, 4, 5], "os_event": [1, 0, 0, 1, 0], "rfs_days": 5, "rfs_event": [1, 2, 1, 2, 1]},
        list("abcde"),
    )
    folder = write_cohort(
        tmp_path / "c", 2 ** noise(0, 5).iloc[:4].set_axis(ids).set_axis(clinical.index, axis=1), clinical
    )
    (tmp_path / "s.gmt").write_text("one\tna\tTP53\tEGFR\tKRAS\tBRAF\n")
    arguments = ["inspect", str(folder), "--gene-sets", str(tmp_path / "s.gmt")]
    assert main([*arguments, "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)["cohorts"][0]
    assert [facts[key] for key in ("scale", "identifier_type", "mapping_rate")] == ["linear", "Ensembl", 0.75]
    assert facts["gene_sets"]["coverage"] == 0.5
    # Reversed, the curve is 3/4 after year 2 and 1/2 after year 3.
    assert [facts["endpoints"][0][key] for key in ("events", "median_follow_up")] == [2, 3]
    assert "--event-value" in facts["endpoints"][1]["problem"]
    assert main(arguments) == 0
    assert "os: 2 events in 5 patients; median follow-up 3.00 years" in capsys.readouterr().out


def test_a_report_shows_serious_findings_among_its_caveats(tmp_path):
    expression, clinical = with_sex(0)
    clinical.loc["s010", "gender"] = "M"
    model = ps.SignatureModel(name="m", genes=[{"gene": "gene000", "weight": 1}])
    html = ps.validate(model, ps.Cohort(expression, clinical), survival="os").save(tmp_path / "out").read_text()
    assert "contradict the recorded sex" in html.partition('class="caveats"')[2].partition("</div>")[0]
    assert pd.read_csv(tmp_path / "out/tables/findings.tsv", sep="\t")["samples"].tolist() == ["s010"]


def test_duplicates_are_found_among_thousands_of_samples_in_any_order():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(200, 3200)) + rng.normal(size=(200, 4))[:, np.arange(3200) % 4]
    values[:, :10] = values[:, 100:110] + rng.normal(0, np.repeat([0, 0.3], 5), (200, 10))
    table = pd.DataFrame(values + 8, noise(0, 1).index[:200], [f"s{n:04}" for n in range(3200)])
    expected = {("duplicate", tuple(f"s{m:04}" for n in range(10) for m in (n, n + 100)))}
    assert found(ps.Cohort(table)) == found(ps.Cohort(table.iloc[:, ::-1])) == expected
