import json
import os
import re
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose
from shortcuts import draw_no_figures, resample_less
from support import SETS, outcome_tables, subtype_tables, write_cohort

import pathstrata as ps
from pathstrata.cli.main import main
from pathstrata.data.stored import FORMAT_VERSION


@pytest.fixture
def run(tmp_path, monkeypatch):
    resample_less(monkeypatch)
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        write_cohort(tmp_path / name, *outcome_tables(seed, 60, name=name))
    (tmp_path / "sets.gmt").write_text("".join("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items()))
    return lambda command: main(command.split())


@pytest.fixture
def no_figures(monkeypatch):
    """The demo draws them all."""
    draw_no_figures(monkeypatch)


def table(path, **options):
    return pd.read_csv(path, sep="\t", **options)


def check_folder(folder):
    """The layout that every analysis promises. Returns the summary."""
    summary = json.loads((folder / "summary.json").read_text())
    assert sorted(summary["files"]) == sorted(
        p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file()
    )
    assert ps.load_model(folder / "model.json").format_version == FORMAT_VERSION
    for figure in (folder / "figures").iterdir():
        assert (folder / "tables" / f"{figure.stem}.tsv").exists()
    page = (folder / "report.html").read_text()
    assert all(source.startswith("data:") for source in re.findall(r'src="([^"]*)"', page))
    assert all((folder / name).exists() for name in re.findall(r'class="file">([^<]+)', page))
    assert str(folder.parent) not in page + json.dumps(summary)
    return summary


@pytest.mark.usefixtures("no_figures")
def test_signature_then_predict_then_validate(run, tmp_path):
    assert (
        run("signature a --validate b --survival os --survival rfs --adjust age,stage --gene-sets sets.gmt --out sig")
        == 0
    )
    summary = check_folder(tmp_path / "sig")
    assert summary["signal"] is True
    assert (summary["seed"], len(summary["inputs"][0]["sha256"]["expression.tsv"])) == (0, 64)
    pathways = table("sig/tables/pathways.tsv", dtype=str)
    assert {"pathway", "p_value", "adjusted_p"} <= set(pathways)
    assert (len(pathways), set(pathways["selected"])) == (len(SETS), {"true", "false"})
    assert list(table("sig/tables/signature.tsv").columns[:3]) == ["gene", "weight", "pathways"]

    assert run("predict sig/model.json b --out scores.tsv") == 0
    assert run("predict sig/tables/signature.tsv b/expression.tsv --out from_table.tsv") == 0
    assert_allclose(table("scores.tsv")["score"], table("sig/tables/validation_b_scores.tsv")["score"])
    assert run("validate sig/model.json b/expression.tsv --clinical b/clinical.tsv --adjust age,stage --out val") == 0
    assert check_folder(tmp_path / "val")["validation"] == pytest.approx(summary["validation"])


@pytest.mark.usefixtures("no_figures")
def test_a_flag_overrides_the_preset(run, tmp_path):
    assert (
        run(
            "signature a b --class group=case --preset paper --pathway-p 0.01 --gene-p 0.01 --gene-sets "
            "sets.gmt --out sig"
        )
        == 0
    )
    summary = check_folder(tmp_path / "sig")
    assert (summary["parameters"]["gene_p"], summary["parameters"]["combine"]) == (0.01, "combat")
    assert summary["genes"] == 40


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(
    ("command", "key", "value"), [("signature", "signal", False), ("subtypes --k 2 --pathway-p 1e-99", "k", 1)]
)
def test_finding_nothing_is_a_result(run, tmp_path, command, key, value):
    assert run(f"{command} a --survival os --preset paper --gene-sets sets.gmt --out out") == 0
    assert check_folder(tmp_path / "out")[key] == value
    assert "The nearest was" in (tmp_path / "out/report.html").read_text()


@pytest.mark.usefixtures("no_figures")
def test_subtypes_then_predict(run, tmp_path, capsys):
    write_cohort(tmp_path / "c", *subtype_tables(0))
    assert (
        run(
            "subtypes c --labels group --survival os --where group=a,c --null-sets 20 --gene-sets "
            "sets.gmt --out sub --quiet"
        )
        == 0
    )
    assert capsys.readouterr() == ("", "")
    assert check_folder(tmp_path / "sub")["k"] == 2
    assert run("predict sub/model.json c --where group=a,c --out new.tsv") == 0
    write_cohort(tmp_path / "d", *subtype_tables(1, name="d"))
    assert run("validate sub/model.json d --where group=a,c --labels group --out again") == 0
    assert "replicate" in check_folder(tmp_path / "again")["conclusion"][0]
    columns = ["sample", "subtype"]
    pd.testing.assert_frame_equal(table("new.tsv")[columns], table("sub/tables/assignments.tsv")[columns])


def test_score_writes_sets_by_samples(run):
    assert run("score a --method ssgsea --gene-sets sets.gmt --out scores.tsv") == 0
    expected = ps.score_pathways(ps.read_cohort("a").expression, SETS, "ssgsea")
    pd.testing.assert_frame_equal(
        table("scores.tsv", index_col=0), expected, check_names=False, check_column_type=False
    )


def test_merge_writes_a_cohort_that_reads_back(run):
    assert run("merge a b --covariates age --reference-batch a --out merged") == 0
    merged, parts = ps.read_cohort("merged"), [ps.read_cohort(name) for name in "ab"]
    both = pd.concat([part.expression for part in parts], axis=1)
    expected = ps.combat(both, merged.clinical["cohort"], covariates=merged.clinical["age"], reference_batch="a")
    assert_allclose(merged.expression, expected, atol=1e-6)
    assert merged.clinical["os_months"].equals(pd.concat([part.clinical["os_months"] for part in parts]))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("signature absent --survival os --out o", "no file or folder absent"),
        ("signature a --survival os --out o", "--features"),
        ("signature a --survival os --where group=typo --out o", "Choose from: benign"),
        ("subtypes a --k 1 --out o", "--k cannot be 1"),
        ("validate lung-prognosis-43 a --out o", "0 of the model's 43 genes"),
        ("merge a b --out a --force", "did not write"),
        ("score a --gene-sets sets.gmt --out sets.gmt", "--force"),
        ("score a --gene-sets sets.gmt --out a/expression.tsv --force", "one of the inputs"),
    ],
)
def test_mistakes_end_with_status_two_and_write_nothing(run, tmp_path, capsys, command, message):
    before = {path: path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()}
    assert run(command) == 2
    assert message in capsys.readouterr().err
    assert {path: path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()} == before


@pytest.mark.slow
def test_the_demo_writes_three_reports_and_says_where(run, tmp_path, capsys):
    assert run("demo") == 0
    printed = capsys.readouterr().out
    summaries = {
        name: check_folder(tmp_path / "pathstrata-demo" / name) for name in ("subtypes", "diagnosis", "prognosis")
    }
    assert all(f"pathstrata-demo/{name}/report.html" in printed for name in summaries)
    assert summaries["subtypes"]["k"] >= 2
    assert summaries["diagnosis"]["signal"]
    assert summaries["prognosis"]["genes"] > 0


@pytest.mark.slow
def test_predict_loads_no_slow_library(run):
    ps.find_signature(ps.read_cohort("a"), SETS, survival="os", permutations=19, repeats=1).model.save("model.json")
    command = "-X importtime -m pathstrata predict model.json b --out scores.tsv"
    output = subprocess.run([sys.executable, *command.split()], capture_output=True, text=True, check=True)
    assert not re.search(r" (numba|matplotlib|sklearn|requests)$", output.stderr, re.MULTILINE)


def test_help_loads_no_numerical_library():
    output = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pathstrata", "--help"], capture_output=True, text=True
    )
    assert "signature" in output.stdout
    assert "numpy" not in output.stderr


@pytest.mark.slow
def test_a_command_holds_every_blas_to_one_thread(tmp_path):
    """Several would add in another order, and compete with our own. In a new process, BLAS may load late."""
    code = """
import sys, threadpoolctl
from pathstrata.cli import commands, main

def say(*_):
    import scipy.linalg
    print({pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"})

commands.say = say
main.main(sys.argv[1:])
"""
    arguments = ["predict", "lung-prognosis-43", "demo:leukaemia", "--out", str(tmp_path / "scores.tsv")]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    output = subprocess.run([sys.executable, "-c", code, *arguments], env=environment, capture_output=True, text=True)
    assert output.stdout.strip() in ("{1}", "set()"), output.stderr  # Apple's Accelerate is not listed
