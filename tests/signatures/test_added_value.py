import numpy as np
import pandas as pd
import pytest
from support import SETS, noise, outcome_tables, quick_signature

import pathstrata as ps
from pathstrata.dataset.covariate_cells import read_cells

MODEL = ps.SignatureModel(name="m", genes=[{"gene": gene, "weight": 1} for gene in SETS["set00"]])
STAGES = ["I", "II", "III", "IV"] * 5


def cohort(seed, effects, samples=250, known=1):
    """`effects` gives what set00 and the log hazard follow, from stage, age and something unrecorded."""
    rng, expression = np.random.default_rng(seed), noise(seed, samples).iloc[:100].add_prefix(f"c{seed}")
    stage, age = rng.integers(1, 5, samples), rng.normal(62, 11, samples).round()
    genes, hazard = effects(stage, age, rng.normal(size=samples))
    expression.loc[SETS["set00"]] += genes
    clinical = {
        "stage": stage,
        "age": np.where(np.arange(samples) < known * samples, age, np.nan),
        "os_months": rng.exponential(36 * np.exp(-hazard)),
        "os_event": 1,
    }
    return ps.Cohort(expression, pd.DataFrame(clinical, expression.columns), name=f"c{seed}")


def validate(cohorts, adjust):
    return ps.validate(MODEL, cohorts, survival="os", adjust=adjust, random_signatures=0)


def test_what_two_covariates_do_together_is_not_beyond_them():
    both = cohort(1, lambda stage, age, _: [2.0 * (stage > 2) * (age > 62)] * 2)
    result = validate(both, ["stage", "age"])
    assert result.validated_alone
    assert not result.validated
    assert quick_signature(both, survival="os", adjust=["stage", "age"], folds=2).held_out.shuffled.observed < 2


def test_cohorts_are_compared_on_what_the_score_adds():
    adds = cohort(1, lambda stage, _, own: (0.6 * own + 0.5 * stage, 0.7 * own + 0.4 * stage))
    repeats = cohort(2, lambda stage, _, own: (0.3 * own + 0.8 * stage, 0.9 * stage - 2))
    result = validate([adds, repeats], "stage")
    assert "the cohorts disagree" in result.conclusion[1]
    assert f"by {result.pooled['gain']:+.3f}" in result.conclusion[1]
    assert "Adjusted hazard ratio by cohort" in " ".join(result.conclusion)


def test_only_events_with_the_covariates_count_as_evidence():
    result = validate(cohort(1, lambda _, __, own: (own, own), 150, known=0.6), "age")
    assert "only 90 events among those with age" in result.conclusion[1]


@pytest.mark.parametrize(
    ("name", "cells", "unknown"),
    [
        ("stage", STAGES + ["U"] * 12 + ["Stage NOS", "??", "Other"], {"U", "Stage NOS", "??", "Other"}),
        ("figo", [*STAGES, "NK", "I/II NOS", "Occult"], {"NK"}),
        ("t_stage", ["T1", "T2", "T3", "Tis", "Ta"] * 5, set()),
        ("arm", ["T1", "T2", "usual care"] * 5, set()),
        ("sex", ["M", "F", "U"] * 5, {"U"}),
        ("country", ["UK", "US", "DE"] * 5, set()),
        ("size", [0.5, 1.2, 2, 3.5, 5] * 5 + [9, 9], set()),
        ("purity", [*range(30, 96, 2), *[99] * 10], set()),
    ],
)
def test_codes_for_unknown_are_told_from_values(name, cells, unknown):
    assert set(read_cells(name, pd.Series(cells), "c").unknown) == unknown


@pytest.mark.parametrize("name", ["dxage", "Alter"])
def test_an_impossible_age_under_another_name(name):
    with pytest.raises(ps.InputError, match=r"no possible age.*age_months"):
        read_cells(name, pd.Series([*range(40, 85), 650]), "c")


def test_a_report_on_ct_values_is_saved(tmp_path):
    expression, clinical = outcome_tables(0, 60, 1, "a")
    (folder := tmp_path / "qpcr").mkdir()
    (36 - expression.iloc[:100]).rename_axis("gene").to_csv(folder / "expression.tsv", sep="\t")
    clinical.rename_axis("sample").to_csv(folder / "clinical.tsv", sep="\t")
    quick_signature(ps.read_cohort(folder, scale="ct"), survival="os", folds=2).save(tmp_path / "first")
    assert "cycle thresholds" in (tmp_path / "first" / "methods.txt").read_text()
