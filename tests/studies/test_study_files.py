"""Study files as a user writes them."""

import gzip
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from study_support import assert_same_tables, study
from support import outcome_tables, real_data, write_cohort

import pathstrata as ps
from examples import platform, series_matrix
from pathstrata.analyses.study_file import read_study

ROOT = Path(__file__).parents[2]
EXPORT = '\n[analyses.copy]\ntype = "export"\n'


def exported(cohort):
    """The clinical table of a cohort, as the analyses see it."""
    return ps.run_study(study(f"[cohorts.c]\n{cohort}{EXPORT}"), force=True).results["copy"].cohort.clinical


def mistakes(text):
    with pytest.raises(ps.InputError) as error:
        ps.run_study(study(text))
    assert not Path("study-results").exists()
    return dict(line.strip().split(": ", 1) for line in str(error.value).splitlines()[1:])


@pytest.fixture
def foreign(run, tmp_path):
    """Cohort b as another hospital would record it, with a decoy under the usual name."""
    expression, clinical = outcome_tables(1, 60, name="b")
    own = pd.DataFrame(
        {
            "Follow-up: all": clinical["os_months"] * 365.25 / 12 / 7,
            "Status": np.where(clinical["os_event"], np.resize([2, 3], 60), 1),
            "os_days": 1.0,
            "Alter": clinical["age"],
            "Dx": clinical["group"].map({"case": "Ca", "control": "Ko", "benign": "Be"}),
        }
    )
    write_cohort(tmp_path / "foreign", expression, own)
    return """data = "foreign"
columns.age = "Alter"
columns.group = { from = "Dx", values = { case = "Ca", other = ["Ko", "Be"] } }
endpoints.os = { time = "Follow-up: all", unit = "weeks", event = "Status", event_value = [2, 3] }
"""


def test_a_cohorts_own_columns_and_codes_become_the_studys(foreign):
    table, truth = exported(foreign), ps.read_cohort("b").clinical
    assert_allclose(table["os_years"], truth["os_months"] / 12)
    assert list(table["os_event"]) == list(truth["os_event"])
    assert list(table["age"]) == list(truth["age"])
    assert list(table["group"] == "case") == list(truth["group"] == "case")
    assert set(table["group"]) == {"case", "other"}
    assert "os_days" not in table


def test_a_code_that_is_neither_event_nor_censored_is_unknown(foreign):
    unsure = foreign.replace("[2, 3]", "2")
    assert "censored_value" in mistakes(f"[cohorts.c]\n{unsure}{EXPORT}")["cohorts.c.endpoints.os"]
    table = exported(foreign.replace("[2, 3]", "2, censored_value = 1"))
    expected = ps.read_cohort("foreign").clinical["Status"].map({1: 0, 2: 1})
    assert expected.hasnans
    assert_allclose(table["os_event"], expected)


@pytest.mark.parametrize("where", ['group = "other"', 'Dx = ["Ko", "Be"]', 'Dx = "ko,be"'])
def test_a_filter_takes_the_studys_names_or_the_cohorts_own(foreign, where):
    truth = ps.read_cohort("b").clinical
    assert list(exported(f"{foreign}where = {{ {where} }}").index) == list(truth.index[truth["group"] != "case"])


@pytest.mark.slow
def test_several_analyses_run_and_run_again_as_a_whole_or_alone(run, foreign, tmp_path, monkeypatch, capsys):
    study(f"""gene_sets = "sets.gmt"
[cohorts.a]
data = "a"
[cohorts.other]
role = "validation"
{foreign}
[analyses.risk]
type = "signature"
survival = "os"
validate = []
permutations = 19
repeats = 1
random_signatures = 0
[analyses.check]
type = "validate"
model = "risk"
adjust = "age"
random_signatures = 20
""")
    assert run("run study.toml") == 0
    direct = ps.validate("study-results/risk", ps.read_cohort("b"), adjust="age", random_signatures=20)
    found = pd.read_csv("study-results/check/tables/performance.tsv", sep="\t").select_dtypes("number")
    assert_allclose(found, direct.performance[found.columns].astype(float), rtol=1e-6)

    moved = shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name}-moved"))
    shutil.rmtree("a")
    monkeypatch.chdir(moved / "b")
    assert run("run ../study-results/study.toml") == 0
    assert_same_tables(moved / "study-results", moved / "study-results-rerun")
    assert "tables are identical" in capsys.readouterr().out
    assert run("run ../study-results/check/study.toml --out alone") == 0
    assert_same_tables(moved / "study-results/check", "alone")


def test_finding_nothing_to_validate_is_a_result(run):
    name = study("""gene_sets = "sets.gmt"
[cohorts]
a.data = "a"
b = { data = "b", role = "validation" }
[analyses]
first = { type = "signature", class = "group=case", preset = "paper", validate = [], permutations = 19, repeats = 1 }
second = { type = "validate", model = "first", class = "group=case", seed = 3 }
""")
    done = ps.run_study(name)
    assert list(done.results) == ["first"]
    assert done.notes == ("second was not run: first found nothing to validate.",)
    second = read_study(done.folder / "study.toml").analyses["second"]
    assert (second.model, str(second.outcome), second.parameters.seed) == ("first", "group=case", 3)


def test_mistakes_in_the_file_are_all_reported_by_key(run):
    found = mistakes("""gene_set = "hallmark"
[cohorts.a]
data = "a"
rol = "validation"
scale = "logarithmic"
clinical = "a/clinicl.tsv"
endpoints.os = { time = "os_months", events = "os_event" }
[cohorts."b 2"]
[analyses.one]
type = "signature"
survivl = "os"
max_gene = 5
folds = 1
seed = true
cohorts = ["a", "b2"]
compare = "three"
gene_sets = { set = {} }
[analyses.two]
type = "subtype"
[analyses."../three"]
type = "validate"
model = "on"
""")
    expected = {
        "gene_set": "Did you mean 'gene_sets'?",
        "cohorts.a.rol": "Did you mean 'role'?",
        "cohorts.a.scale": "'log-ratio'",
        "cohorts.a.clinical": "Did you mean 'clinical.tsv'?",
        "cohorts.a.endpoints.os.events": "Did you mean 'event'?",
        "cohorts.a.endpoints.os.event": "is needed",
        'cohorts."b 2".data': "Give a folder",
        "analyses.one.survivl": "Did you mean 'survival'?",
        "analyses.one.max_gene": "Did you mean 'max_genes'?",
        "analyses.one.folds": "cannot be 1",
        "analyses.one.seed": "true or false",
        "analyses.one.cohorts": "Did you mean 'b 2'?",
        "analyses.one.compare": "no model 'three'",
        "analyses.one.gene_sets.set": "Did you mean 'sets'?",
        "analyses.one.gene_sets.sets": "is needed",
        "analyses.two.type": "Did you mean 'subtypes'?",
        'analyses."../three"': "names a folder",
        'analyses."../three".model': "Did you mean 'one'?",
    }
    assert set(found) == set(expected)
    assert [key for key, words in expected.items() if words not in found[key]] == []


def test_what_the_data_lack_is_all_reported_before_any_analysis(run, foreign, monkeypatch):
    monkeypatch.setattr("pathstrata.analyses.studies._run", None)
    found = mistakes("""gene_sets = "sets.gmt"
[cohorts]
a.data = "a"
[cohorts.bad]
data = "foreign"
columns.age = "Altr"
where.Dx = "Cb"
endpoints.os = { time = "Follow-up: all", event = "Status", event_value = [2, 3] }
endpoints.rfs = { time = "os_days", event = "Status", event_value = 9 }
endpoints.os_months = { time = "os_days", event = "Status", event_value = [2, 3] }
[analyses]
one = { type = "subtypes", labels = "grup" }
two = { type = "signature", cohorts = "a", survival = "dss", adjust = "stag", stratify = "arm" }
three = { type = "signature", cohorts = "a", class = { group = "cases" }, compare = "one" }
four = { type = "validate", cohorts = "a", model = "one", class = "group=case", where.stage = "V" }
five = { type = "fetch", name = "nonsense" }
""")
    expected = {
        "cohorts.bad.columns.age": "Did you mean 'Alter'?",
        "cohorts.bad.where.Dx": "Choose from: Be, Ca, Ko",
        "cohorts.bad.endpoints.os": "tells no unit",
        "cohorts.bad.endpoints.rfs.event_value": "Choose from: 1, 2, 3",
        "cohorts.bad.endpoints.os_months": "cannot hold a unit",
        "analyses.five.name": "Cannot fetch",
        "analyses.one.labels": "Did you mean 'group'?",
        "analyses.two.survival": "[cohorts.a.endpoints.dss]",
        "analyses.two.adjust": "Did you mean 'stage'?",
        "analyses.two.stratify": "no clinical column 'arm'",
        "analyses.three.class": "Did you mean 'case'?",
        "analyses.three.compare": "model of subtypes",
        "analyses.four.class": "Only a signature",
        "analyses.four.where.stage": "No sample has",
    }
    assert set(found) == set(expected)
    assert [key for key, words in expected.items() if words not in found[key]] == []


def test_an_event_value_for_all_cannot_invert_a_cohorts_own(foreign):
    analysis = '[analyses.x]\ntype = "signature"\nsurvival = "os"\nevent_value = 0'
    assert set(mistakes(f"[cohorts.c]\n{foreign}{analysis}")) == {"analyses.x.event_value"}


def test_a_cohort_cannot_both_train_and_validate(run):
    text = 'cohorts.a.data = "a"\nanalyses.x = { type = "signature", survival = "os", cohorts = "a", validate = "a" }'
    assert "used twice" in mistakes(text)["analyses.x.cohorts"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format_version = 2\nnew_key = 1", "newer pathstrata"),
        ("", "format_version = 1"),
        ('format_version = 1\n[cohorts.a]\ndata = "C:\\data"', "line 3"),
        ('format_version = 1\n[[analyses]]\ntype = "subtypes"', "single brackets"),
    ],
)
def test_a_file_that_cannot_be_understood_says_why(run, tmp_path, capsys, text, message):
    (tmp_path / "study.toml").write_text(text)
    assert run("run study.toml") == 2
    assert message in capsys.readouterr().err


def test_a_file_saved_on_windows_is_the_same_study(run, tmp_path):
    text = f'format_version = 1\n[cohorts."Zürich"]\ndata = "a"{EXPORT}'
    (tmp_path / "w.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert ps.run_study("w.toml").results["copy"].cohort.name == "Zürich"


def test_an_accession_is_downloaded_whatever_lies_in_the_working_directory(run, mirror, tmp_path, monkeypatch):
    geo = "https://ftp.ncbi.nlm.nih.gov/geo"
    matrix = f"{geo}/series/GSE1nnn/GSE1234/matrix/GSE1234_series_matrix.txt.gz"
    mirror.files[matrix.rpartition("/")[0] + "/"] = '<a href="GSE1234_series_matrix.txt.gz">'
    mirror.files[matrix] = gzip.compress(series_matrix().encode())
    mirror.files[f"{geo}/platforms/GPLnnn/GPL9/annot/GPL9.annot.gz"] = gzip.compress(platform().encode())
    study(f'cohorts.g.data = "GSE1234"{EXPORT}')
    assert run("run study.toml") == 0
    assert run("fetch GSE1234") == 0
    assert run("run study-results") == 0
    assert_same_tables("study-results", "study-results-rerun")
    assert run("run GSE1234") == 0
    assert_same_tables("GSE1234", "GSE1234-rerun")

    monkeypatch.setenv("PATHSTRATA_CACHE", str(tmp_path / "another cache"))
    mirror.files[matrix] = gzip.compress(series_matrix().replace("Dead", "Alive").encode())
    for folder in ("study-results", "GSE1234"):
        with pytest.raises(ps.InputError, match=r"has changed.*GSE1234_series_matrix"):
            ps.run_study(folder, "changed")
    assert not Path("changed").exists()


def test_the_examples_and_the_manual_hold_valid_studies(run):
    for example in ROOT.glob("examples/*.toml"):
        assert len(read_study(example).analyses) == 3
    page = (ROOT / "docs/study-files.md").read_text()
    runnable, own_data = re.findall(r"```toml\n(.*?)```", page, re.DOTALL)
    Path("study.toml").write_text(runnable)
    assert read_study(Path("study.toml")).analyses
    Path("study.toml").write_text("format_version = 1\n" + re.sub(r'data = ".*"', 'data = "a"', own_data))
    assert read_study(Path("study.toml")).analyses


def test_the_papers_study_names_the_columns_of_acc_1(run):
    matrix = real_data("downloads", "geo", "GSE11969_series_matrix.25samples.txt.gz")
    entry = (ROOT / "examples/lung_paper.toml").read_text().partition('data = "GSE11969"')[2].partition("\n\n")[0]
    table = exported(f"data = '{matrix}'{entry}")
    assert list(table.iloc[0][["os_event", "stage", "histology"]]) == [1, "IB", "ADC"]
    assert table["os_years"].iloc[0] == pytest.approx(1326 / 365.25)
