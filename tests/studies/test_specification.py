"""Flags, a study file and keywords are one request, with the same result, the same refusals and the same notes."""

import json
import tomllib
from pathlib import Path

import pytest
from study_support import QUICK, assert_same_tables, study
from support import SETS, outcome_tables, write_cohort

import pathstrata as ps

COHORTS = 'gene_sets = "sets.gmt"\ncohorts.a.data = "a"\ncohorts.b = { data = "b", role = "validation" }\n'


def saved(folder):
    return tomllib.loads(Path(folder, "study.toml").read_text())


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


@pytest.mark.slow
def test_three_ways_of_asking_save_one_study_file(run):
    flags = "--class group=case --adjust age,stage --preset paper --gene-p 0.1 --pathway-p 0.1 --where stage=IA,IB,II"
    quick = "--permutations 19 --repeats 1 --random-signatures 20"
    assert run(f"signature a --validate b {flags} {quick} --gene-sets sets.gmt --out flags") == 0
    keys = {"adjust": ["age", "stage"], "preset": "paper", "gene_p": 0.1, "pathway_p": 0.1, **QUICK}
    lines = "\n".join(f"{key} = {json.dumps(value)}" for key, value in keys.items())
    table = f'[analyses.x]\ntype = "signature"\nclass.group = "case"\nwhere.stage = "IA,IB,II"\n{lines}'
    from_file = ps.run_study(study(COHORTS + table), "file").results["x"]
    a, b = map(ps.read_cohort, "ab")
    from_call = ps.find_signature(
        a, "sets.gmt", class_=("group", "case"), validate=b, where={"stage": "IA,IB,II"}, **keys
    )
    from_call.save("call")

    assert from_call.specification == from_file.specification
    assert saved("flags") == saved("file") == saved("call")
    assert saved("call")["analyses"]["signature"]["weights"] == "sign"
    assert_same_tables("flags", "file")
    assert_same_tables("flags", "call")


@pytest.mark.parametrize(
    ("command", "call"),
    [
        ("signature a", lambda a: ps.find_signature(a, SETS)),
        ("signature a --class group=cases", lambda a: ps.find_signature(a, SETS, class_="group=cases")),
        ("signature a --survival dss", lambda a: ps.find_signature(a, SETS, survival="dss")),
        ("subtypes a --k 1 --seed -1", lambda a: ps.find_subtypes(a, SETS, seed=-1, k=1)),
        ("subtypes a --adjust age --batch plate", lambda a: ps.find_subtypes(a, SETS, adjust="age", batch="plate")),
        ("validate lung-prognosis-43 a --labels group", lambda a: ps.validate("lung-prognosis-43", a, labels="group")),
    ],
)
def test_a_call_is_refused_as_its_command_is(run, capsys, command, call):
    with pytest.raises(ps.InputError) as error:
        call(ps.read_cohort("a"))
    assert run(f"{command} --out out --quiet") == 2
    assert capsys.readouterr().err == f"pathstrata: error: {error.value}\n"


def test_a_misspelt_keyword_is_named(run):
    for function in (ps.find_signature, ps.inspect):
        with pytest.raises(ps.InputError, match=r"Unknown parameter 'clas_'\. Did you mean 'class_'"):
            function(ps.read_cohort("a"), SETS, clas_="group=case")


def test_a_filter_may_leave_no_sample_with_one_of_the_event_values(run, tmp_path):
    expression, clinical = outcome_tables(0, 30)
    write_cohort(tmp_path / "c", expression, clinical.assign(state=[1, 2, 3] * 10))
    cohort = (
        'data = "c"\nwhere.state = [1, 2]\nendpoints.x = { time = "os_months", event = "state", event_value = [2, 3] }'
    )
    done = ps.run_study(study(f'[cohorts.c]\n{cohort}\n[analyses.copy]\ntype = "export"'))
    assert list(done.results["copy"].cohort.clinical["x_event"]) == [0, 1] * 10


def test_serious_notes_are_printed_and_all_are_in_the_summary(run, tmp_path, capsys):
    expression, clinical = outcome_tables(0, 60)
    clinical.loc[clinical.index[:3], "os_months"] = None
    write_cohort(tmp_path / "gaps", expression, clinical)
    Path("weights.tsv").write_text("gene\tweight\n" + "".join(f"{gene}\t1\n" for gene in SETS["set00"]))
    assert run("validate weights.tsv gaps --survival os --random-signatures 0 --out out") == 0
    printed, found = capsys.readouterr().out.splitlines(), summary("out")
    severities = {note["code"]: note["severity"] for note in found["notes"]}
    assert (severities["samples_left_out"], severities["scale"]) == ("serious", "info")
    caveats = [f"Caveat: {note['text']}" for note in found["notes"] if note["severity"] == "serious"]
    assert printed == [*found["conclusion"], *caveats, f"Report: {Path('out/report.html')}"]

    result = ps.validate("weights.tsv", ps.read_cohort("gaps"), survival="os", random_signatures=0)
    assert [(note.code, note) for note in result.notes] == [(note["code"], note["text"]) for note in found["notes"]]


def test_a_study_and_its_cohort_folders_keep_their_notes(run):
    cohorts = 'cohorts = { a.data = "a", b.data = "b", spare = { data = "b", role = "validation" } }\n'
    ps.run_study(study(f'{cohorts}analyses = {{ both.type = "merge", one = {{ type = "export", cohorts = "a" }} }}'))
    merged, whole = summary("study-results/both")["notes"], summary("study-results")["notes"]
    assert [note["text"][:2] for note in merged if note["code"] == "scale"] == ["a:", "b:"]
    assert "combat" in [note["code"] for note in merged]
    assert whole[0]["code"] == "cohort_unused"
    assert {f"both: {note['text']}" for note in merged} < {note["text"] for note in whole}
