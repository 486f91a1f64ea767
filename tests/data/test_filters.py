"""Conditions, in filters and classes."""

import numpy as np
import pandas as pd
import pytest
from support import outcome_tables, quick_signature

import pathstrata as ps
from pathstrata.data.filters import apply_filters
from pathstrata.outcomes.binary import BinarySpec

CLINICAL = {
    "age": ["30", "49", "61", ">89", None, "999"],
    "arm": ["CHOP", "R-CHOP", "chop", "?", "none", None],
    "stage": ["Stage I", "IIB", "III", "stage iiia", "IV", "X"],
    "band": ["<60", ">=60", "<60", "<60", ">=60", None],
    "age>60": ["no", "no", "yes", "yes", None, None],
    "T": ["pT1", "T2a", "T3", "T4b", "TX", None],
    "seen": ["25/03/2010", "01/02/2011", "02/01/2011", None, "31/12/2009", "05/06/2012"],
    "grade": ["low", "high", "low", "high", "low", "high"],
}


def cohort_with(columns, name="c"):
    clinical = pd.DataFrame(columns).rename(index=lambda row: f"s{row}")
    return ps.Cohort(pd.DataFrame(7.0, ["TP53"], clinical.index), clinical, name=name)


def kept(*conditions):
    return "".join(sample[1] for sample in apply_filters([cohort_with(CLINICAL)], conditions)[0].samples)


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ("age>=49", "123"),
        ("age > 49", "23"),
        ("age<90", "012"),
        ("age\N{LESS-THAN OR EQUAL TO}49", "01"),
        ("age>30;age<=61", "12"),
        ("age==49", "1"),
        ("arm!=CHOP", "14"),
        ("arm<>chop,none", "1"),
        ("stage>=III", "234"),
        ("stage>2", "234"),
        ("stage!=III", "014"),
        ("stage=1,II", "01"),
        ("stage<IIB", "0"),
        ("T>T2", "23"),
        ("band=<60", "023"),
        ("band=>=60", "14"),
        ("band>=60", "14"),
        ("age>60=yes", "23"),
        ("seen<2011-02-01", "024"),
    ],
)
def test_comparisons_keep_the_right_samples(conditions, expected):
    assert kept(*conditions.split(";")) == expected


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        *((text, "one of = != < <= > >=") for text in ("age=>49", "age=<49", "arm~CHOP", "arm~=CHOP", "!arm=CHOP")),
        *((text, "one of = != < <= > >=") for text in ("arm/=CHOP", "arm=!CHOP", "arm!==CHOP", "arm! =CHOP", "age>=")),
        *((text, "each condition by itself") for text in ("age>40 and arm=CHOP", "arm=CHOP and age>40")),
        *((text, "no limit") for text in ("age>40 and age<60", "age>=49,5", "grade>low", "age>>49")),
        ("40<age<60", "no clinical column"),
        ("arm!=CHPO", "Did you mean"),
        ("arm!=NA", "missing cell meets no condition"),
        ("age>95", "'>89', which may or may not"),
        ("stage>=IIIB", "'III', which may or may not"),
        ("T>N1", "not on one scale"),
        ("seen>2010", "such as 2010-03-25"),
    ],
)
def test_what_is_not_understood_is_refused(condition, message):
    with pytest.raises(ps.InputError, match=message):
        kept(condition)


def test_a_filter_on_a_column_that_one_cohort_lacks_says_what_to_do():
    with pytest.raises(ps.InputError, match=r"b has no clinical column 'age'.*under \[cohorts.c\]"):
        apply_filters([cohort_with(CLINICAL), cohort_with({"sex": ["F"]}, "b")], ["age>=49"])


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ('["age>=49", "age<70"]', [1, 2]),
        ('"age>=49"', [1, 2, 3]),
        ('{ age = ">=49" }', [1, 2, 3]),
        ('{ "age>" = 49, arm = "!=R-CHOP" }', [2]),
        ('{ age = { ">=" = 40, "<" = 70 } }', [1, 2]),
        ('{ "arm!=" = ["CHOP", "none"] }', [1]),
        ('{ age = ">89", band = "<60" }', [3]),
    ],
)
@pytest.mark.parametrize("place", ["cohorts.c", "analyses.a"])
def test_study_files_take_comparisons_and_save_them(tmp_path, where, expected, place):
    ps.write_cohort(cohort_with(CLINICAL), tmp_path / "c")
    text = f'format_version = 1\ncohorts.c.data = "c"\nanalyses.a.type = "export"\n{place}.where = {where}'
    (tmp_path / "s.toml").write_text(text)
    first = ps.run_study(tmp_path / "s.toml")
    for run in (first, ps.run_study(first.folder)):
        assert list(next(iter(run.results.values())).cohort.samples) == [f"s{row}" for row in expected]


def test_comparisons_in_python_are_saved(tmp_path):
    ps.write_cohort(cohort_with(CLINICAL), tmp_path / "c")
    cohort = ps.read_cohort(tmp_path / "c").where("age>", 30).where("age", "<90").where("arm!=R-CHOP")
    ps.write_cohort(cohort, tmp_path / "out")
    assert list(ps.run_study(tmp_path / "out").results["export"].cohort.samples) == ["s2"]


def test_a_study_that_was_saved_with_half_an_operator_gives_what_was_asked(tmp_path):
    ps.write_cohort(cohort_with(CLINICAL), tmp_path / "c")
    (tmp_path / "s.toml").write_text(
        'format_version = 1\nwritten_by = "pathstrata 0.1.0"\ncohorts.c.data = "c"\n'
        'analyses.a = { type = "export", where = { "age>" = "49", "arm!" = "CHOP" } }'
    )
    assert list(ps.run_study(tmp_path / "s.toml").results["a"].cohort.samples) == ["s1"]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        *((given, "0111--") for given in ("age>=49", {"age": ">=49"}, {"age>=": 49}, ("age", ">= 49"))),
        ("arm!=CHOP", "010-1-"),
        ({"band": "<60"}, "10110-"),
        ("band=>=60", "01001-"),
        ("stage<III", "11000-"),
    ],
)
def test_a_class_may_be_a_comparison(given, expected):
    spec = BinarySpec.parse({"class": given})
    assert BinarySpec.parse(spec.as_keys) == spec
    member = spec.read(cohort_with(CLINICAL))[0].member
    assert "".join("-" if np.isnan(side) else f"{side:.0f}" for side in member) == expected


def test_a_compared_class_is_stored_and_the_filter_is_in_the_conclusion(tmp_path):
    expression, clinical = outcome_tables(0, 80)
    clinical["size"] = np.where(clinical["group"] == "case", 50, 10) + np.arange(80) % 20
    cohort = ps.Cohort(expression, clinical, name="c")
    result = quick_signature(cohort, class_="size>=50", where=["size!=10"])
    assert f"Kept {(clinical['size'] != 10).sum()} of 80 samples with size != 10" in result.conclusion[-1]
    result.model.save(tmp_path / "model.json")
    expression, clinical = outcome_tables(1, 60)
    other = ps.Cohort(expression, clinical.assign(size=np.where(clinical["group"] == "case", 51, 49)))
    pooled = ps.validate(tmp_path / "model.json", other, random_signatures=0).pooled
    assert pooled["events"] == (clinical["group"] == "case").sum()
    assert pooled["auc"] > 0.7


@pytest.mark.parametrize(
    ("value", "first", "second", "is_refused"),
    [
        *(("adeno", "squamous", [own, "squamous"], True) for own in ("adenocarcinoma", "AD", "Lung adeno", "adneo")),
        ("adeno", "squamous", ["LUAD", "LUSC"], True),
        ("yes", "no", ["1", "1"], True),
        ("BCR/ABL", "NEG", ["BCR-ABL", "BCR/ABL"], False),
        ("adeno", "squamous", ["large cell", "squamous"], False),
        ("adeno", "adenosquamous", ["adenosquamous", "normal"], False),
        ("male", "x", ["female", "x"], False),
        ("ER+", "x", ["ER-", "ER-"], False),
        ("II", "I", ["I", "III"], False),
        ("luminal A", "basal", ["luminal B", "basal"], False),
        ("responder", "x", ["non-responder", "x"], False),
    ],
)
def test_a_class_that_cohorts_spell_differently_is_refused(value, first, second, is_refused):
    cohorts = [cohort_with({"kind": [value, first]}), cohort_with({"kind": second}, "b")]
    errors = list(BinarySpec(target=("kind", value)).check(cohorts, cohorts))
    assert ["one spelling" in str(error) for error in errors] == [True] * is_refused
