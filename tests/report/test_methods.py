"""The methods text and the checklists say what ran, with its numbers, and nothing else."""

import re

import numpy as np
import pytest
from support import SETS, outcome_cohort, outcome_tables, quick_signature, subtype_tables

import pathstrata as ps

QUICK = {"resamples": 20, "null_draws": 99, "max_k": 4, "null_sets": 0, "compact_repeats": 0}
TRIPOD_PARTS = {3: 3, 5: 2, 6: 3, 8: 3, 9: 3, 12: 7, 18: 6, 20: 3, 23: 2, 27: 3}


def page_of(result):
    """Without drawing its figures, which is slow."""
    return result._page(result.summary)


def methods(result):
    text, _, references = page_of(result).documents["methods.txt"].partition("\nReferences\n")
    cited = set(re.findall(r"([A-Z]\w+)(?: et al\.| and [A-Z]\w+)? ((?:19|20)\d\d)\b", text))
    listed = {(line.split()[0], re.search(r"\. (\d{4});", line)[1]) for line in references.splitlines()}
    assert cited == listed
    assert {("Zhao", "2014"), ("Sheng", "2019")} <= cited
    assert f"pathstrata {result.summary['versions']['pathstrata']}" in text
    assert not re.search(r"\b(nan|None|True|False)\b|[{}]", text)
    return text


def checklist(result, name):
    return page_of(result)._tables[f"{name}_checklist"].set_index("item")


def assert_told_apart(first, second, only_first, only_second):
    assert [words for words in only_first if words not in first or words in second] == []
    assert [words for words in only_second if words not in second or words in first] == []


@pytest.fixture(scope="module")
def cohorts():
    return [outcome_cohort(seed, name=name) for seed, name in enumerate("abc")]


@pytest.fixture(scope="module")
def default(cohorts):
    return quick_signature(cohorts[:2], survival="os", validate=cohorts[2], adjust="age", random_signatures=30)


def test_the_methods_of_a_signature_follow_the_preset(cohorts, default):
    paper = quick_signature(cohorts[:2], survival=["os", "rfs"], preset="paper", gene_p=1e-4)
    events = sum(cohort.clinical["os_event"].sum() for cohort in cohorts[:2])
    assert_told_apart(
        methods(default),
        methods(paper),
        [
            *(
                "martingale residuals of a Cox model of age",
                "set the penalty and the size",
                "training mean and SD",
                "30 random",
            ),
            *(
                "kept c (n = 120) apart",
                f"{events} events in 240 patients in training",
                "partial correlation of the held-out",
            ),
            *("summed over the cohorts", f"the {len(default.candidates)} whose", "log-rank", "5 to 500 measured"),
        ],
        [
            *("ComBat", "(Holm 1979) below 0.001", "(Holm 1979) below 0.0001", "+1 or -1", "gene_p = 0.0001"),
            *("recurrence-free survival", "same direction for every endpoint", "that cohort's median"),
        ],
    )


def test_the_methods_of_a_signature_follow_the_flags_and_the_data(default):
    expression, clinical = outcome_tables(0)
    expression.iloc[0, 0] = np.nan
    cohort = ps.Cohort(2**expression, clinical).where("stage", ["IA", "IB", "II"])
    options = {"method": "ssgsea", "alpha": 0.5, "folds": 3, "max_genes": 7, "seed": 4, "combine": "combat"}
    other = methods(quick_signature(cohort, class_="group=case", **options))
    assert_told_apart(
        methods(default),
        other,
        ["FAIME (Yang et al. 2012; decay rate 1)", "leave-one-cohort-out", "Harrell", "on a log scale", "seed was 0"],
        [
            *("ssGSEA (Barbie et al. 2009; exponent 0.5)", "3-fold", "at most 7", "seed was 4", "log2(x + 1)"),
            *("Missing expression values", f"removed {120 - len(cohort.samples)} samples", "jackknife"),
        ],
    )
    assert "ComBat" not in other  # there was only one cohort


def test_no_evaluation_is_claimed_where_there_was_none(cohorts, default):
    nothing = quick_signature(cohorts[0], class_="group=case", preset="paper")
    assert "No signature was therefore built" in methods(nothing)
    assert "AUC" not in methods(nothing)
    assert checklist(nothing, "tripod").loc["23a", "status"] == "not applicable"
    again = ps.validate(default.model, cohorts[0])
    assert "no validation" in methods(again)
    assert "C-index" not in methods(again)
    assert checklist(again, "remark").loc["15", "status"] == "open"


def test_the_methods_of_subtypes_follow_the_preset():
    cohort = ps.Cohort(*subtype_tables(0))
    default = ps.find_subtypes(cohort, SETS, survival="os", **QUICK | {"compact_repeats": 1})
    paper = ps.find_subtypes(cohort, SETS, labels="group", preset="paper", null_sets=5, enrichment_test="fisher")
    assert_told_apart(
        methods(default),
        methods(paper),
        [
            "k-means",
            "k = 2 to 4",
            "99 random clouds",
            "gave 3 distinct subtypes",
            "20 subsamples",
            "EASE",
            "log-rank",
            "1 round",
        ],
        ["average linkage", "classes of group", "Fisher", "5 random gene sets", "decision tree", "Hubert"],
    )
    assert checklist(paper, "remark").loc["15", "status"] == "not applicable"
    assert f"{default.survival[0].events} events" in checklist(default, "remark").loc["15", "from_this_run"]

    replication = ps.validate(default.model, ps.Cohort(*subtype_tables(1), name="other"))
    assert "nearest of 3 stored" in methods(replication)
    assert "Kaplan" not in methods(replication)
    assert "other, replicated" in checklist(replication, "remark").loc["18", "from_this_run"]


def test_the_methods_of_subtypes_name_what_was_done_to_the_data():
    expression, clinical = subtype_tables(0)
    plain = ps.find_subtypes(ps.Cohort(expression, clinical), SETS, **QUICK)
    expression = expression.rename(index={"gene599": "XIST"})
    expression.iloc[500, :30] = np.nan
    cohort = ps.Cohort(expression, clinical.assign(site=np.arange(60) % 2))
    changed = ps.find_subtypes(cohort, SETS, batch="site", k=2, **QUICK)
    steps = ["dropped 1 feature", "tell the sexes apart", "within each value of site", "shifted", "set k = 2"]
    assert_told_apart(methods(plain), methods(changed), ["60 of 600 genes"], steps)


def test_a_gene_set_collection_is_credited_by_its_name(cohorts):
    def credits(name):
        text = methods(quick_signature(cohorts[0], ps.GeneSets(SETS, name=name), class_="group=case", preset="paper"))
        return [source for source in ("Gillespie", "Kanehisa", "Subramanian") if source in text]

    assert credits("Reactome (release 85)") == ["Gillespie"]
    assert credits("c2.cp.kegg_legacy.v2025.1.Hs.symbols.gmt") == ["Kanehisa", "Subramanian"]
    assert credits("mine.gmt") == []


def test_remark_has_the_numbers_of_the_run_and_leaves_the_rest_open(cohorts, default):
    table = checklist(default, "remark")
    assert table.index.tolist() == [str(item) for item in range(1, 21)]
    assert table.loc[["3", "4", "20"], "status"].eq("open").all()
    assert table["status"].str.endswith("open").equals(table["for_the_author"] != "")
    assert f"{default.pooled['hazard_ratio']:.2f} (95%" in table.loc["15", "from_this_run"]
    assert f"{default.pooled['hazard_ratio_adjusted']:.2f} (95%" in table.loc["16", "from_this_run"]
    assert page_of(default).labels("validation_c_os_adjusted")[0] in table.loc["16", "where"].split(", ")
    assert table.loc[["1", "2", "8", "12", "15", "18"], "where"].str.contains(r"(?:Table|Figure) \d").all()

    assert "entered as categories" in methods(
        ps.validate(default.model, cohorts[2], adjust="stage", random_signatures=0)
    )
    unadjusted = checklist(ps.validate(default.model, cohorts[2], random_signatures=0), "remark")
    assert unadjusted.loc["16", "status"] == "open"
    assert "--adjust" in unadjusted.loc["16", "for_the_author"]


def test_tripod_tells_development_from_evaluation(cohorts):
    found = quick_signature(cohorts[0], class_="group=case")
    judged = ps.validate(found.model, cohorts[1:], random_signatures=0)
    development, evaluation = checklist(found, "tripod"), checklist(judged, "tripod")
    parts = {n: "abcdefg"[: TRIPOD_PARTS[n]] if n in TRIPOD_PARTS else [""] for n in range(1, 28)}
    assert development.index.tolist() == [f"{n}{part}" for n in parts for part in parts[n]]
    assert development.loc[["12c", "12g"], "status"].tolist() == ["partly open", "not applicable"]
    assert evaluation.loc[["12c", "12g"], "status"].tolist() == ["not applicable", "filled"]
    assert f"AUC is {judged.pooled['auc']:.2f}" in evaluation.loc["23a", "from_this_run"]
    assert "over 2 cohorts" in evaluation.loc["23b", "from_this_run"]
    assert "DeLong" in methods(judged)
    assert "FAIME" not in methods(judged)
