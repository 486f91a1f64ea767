import json

import numpy as np
import pandas as pd
import pytest
from affy import synthetic
from affy.synthetic import RAISED, SETS, SILENT, scan, write, write_arrays
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import pathstrata as ps
from pathstrata.affy import pipeline
from pathstrata.affy.quality import quality_notes
from pathstrata.analyses.cel import read_cel
from pathstrata.cli.main import main

STEADY = SETS[50:]


def command(chip, *arguments):
    return main(["cel", *(f"--{name}={path}" for name, path in chip.items()), *map(str, arguments)])


def test_gcrma_finds_planted_changes_and_removes_sequence_background(arrays, chip):
    result = read_cel(arrays, **chip)
    change = result.expression.filter(like="b").mean(axis=1) - result.expression.filter(like="a").mean(axis=1)
    assert change[RAISED].min() > max(change[STEADY].max(), 0)
    assert change[RAISED].mean() - change[STEADY].mean() > 1.5
    rma = read_cel(arrays, cdf=chip["cdf"], method="rma").expression
    assert result.expression.loc[SILENT].max(axis=None) < rma.loc[SILENT].min(axis=None)
    assert (result.calls.loc[STEADY] == "P").all(axis=None)
    assert (result.calls.loc[SILENT] == "P").mean(axis=None) < 0.06


def test_same_values_for_any_order_workers_and_block_size(tmp_path, chip, monkeypatch):
    # Enough arrays that GCRMA's slope comes from a random part of the values.
    files = sorted(write_arrays(tmp_path, {f"s{seed}": scan(seed) for seed in range(26)}).iterdir())
    with ps.use_jobs(1):
        first = read_cel(files, **chip)
    monkeypatch.setattr(pipeline, "_RANKS_READ_AT_ONCE", 3000)
    monkeypatch.setattr(pipeline, "_VALUES_PER_TASK", 200)
    with ps.use_jobs(3):
        second = read_cel(files[::-1], **chip)
    for name in ("expression", "detection_p", "quality"):
        assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)


def test_filter_is_the_papers_only_and_follows_normalisation(tmp_path, chip):
    sometimes = [np.where(np.isin(SETS, STEADY[n:2]), 1e-9, 1) for n in range(6)]
    write_arrays(tmp_path, {f"s{seed}": scan(seed, effects=effects) for seed, effects in enumerate(sometimes)})
    whole, filtered = read_cel(tmp_path, **chip), read_cel(tmp_path, **chip, preset="paper")
    absent = (whole.calls == "A").sum(axis=1)
    assert list(absent[STEADY[:2]]) == [1, 2]
    assert len(whole.expression) == len(filtered.calls) == len(SETS)
    assert_frame_equal(filtered.expression, whole.expression[absent < 2], check_exact=True)
    assert len(read_cel(tmp_path, **chip, preset="paper", drop_absent=0).expression) == len(SETS)


@pytest.mark.parametrize("method", ["gcrma", "rma"])
def test_bad_and_copied_arrays_are_named_and_kept(tmp_path, chip, method):
    scans = {f"s{seed:02}": scan(seed) for seed in range(20)}
    write_arrays(tmp_path, scans | {"faint": scan(20, signal=0.005), "noisy": scan(21, noise=0.8)})
    write(tmp_path / "twin.CEL", synthetic.text_cel(scans["s03"]))
    result = read_cel(tmp_path, **chip, method=method)
    quality = result.quality
    assert list(quality.index[quality["outlier"]]) == result.summary["outliers"] == ["faint", "noisy"]
    assert "few present calls" in quality.loc["faint", "reason"]
    assert "wide RLE" in quality.loc["noisy", "reason"]
    assert_allclose(quality["percent_present"], 100 * (result.calls == "P").mean())
    assert quality["duplicate_of"][lambda names: names != ""].to_dict() == {"twin": "s03"}
    assert all(text in " ".join(result.notes) for text in ("faint (", "noisy (", "twin = s03"))
    serious = [note.code for note in quality_notes(quality) if note.severity == "serious"]
    assert serious == ["outlier_arrays", "duplicate_arrays"]
    assert result.expression.shape[1] == 23


def test_studies_go_through_combat(tmp_path, chip):
    effects = np.random.default_rng(0).lognormal(0, 0.7, len(SETS))
    scans = {f"GSM{seed}_x": scan(seed, effects=effects if seed % 3 == 0 else 1) for seed in range(12)}
    arrays = write_arrays(tmp_path, scans)
    study = pd.Series(["far", "near", "near"] * 4, [f"GSM{seed}" for seed in range(12)], name="study")
    names = [f"raw/{name}.CEL.gz" for name in scans]
    plain = read_cel(arrays, **chip)
    for table in (study.to_frame(), pd.DataFrame({"age": 50, "Batch": study.to_numpy(), "file": names})[::-1]):
        result = read_cel(arrays, **chip, studies=table)
        assert_frame_equal(result.expression, ps.combat(plain.expression, study))
        assert result.cohort.clinical["study"].to_dict() == study.to_dict()
    assert plain.quality["outlier"].sum() == 4
    assert not result.quality["outlier"].any()


@pytest.mark.parametrize(
    ("studies", "message"),
    [("xxxyy", r"no study .* for b5\.CEL"), ("xxxxxx", "one study"), ("xxxxxy", "study y has one array")],
)
def test_unusable_studies_are_refused_first(arrays, studies, message):
    table = pd.DataFrame(zip(synthetic.two_groups(), studies, strict=False), columns=["sample", "study"])
    with pytest.raises(ps.InputError, match=message):
        read_cel(arrays, studies=table)


def test_clinical_rows_go_by_file_even_beside_columns_that_look_like_ids(tmp_path, chip):
    write_arrays(tmp_path, {str(number): scan(number) for number in (1, 2, 3)})
    table = pd.DataFrame({"sample": [1, 2, 3], "array": ["3.CEL", "1.CEL", "2.CEL"], "age": [30, 10, 20]})
    read_cel(tmp_path, **chip, clinical=table).save(tmp_path / "out")
    clinical = ps.read_cohort(tmp_path / "out").clinical
    assert clinical["age"].to_dict() == {"1": 10, "2": 20, "3": 30}
    assert list(clinical["original_sample"]) == [2, 3, 1]


def test_geo_series_matrix_serves_as_the_clinical_table(tmp_path, chip):
    write_arrays(tmp_path, {"GSM1_x": scan(1), "gsm2": scan(2)})
    rows = [
        "!Series_title\tA study",
        "!Sample_geo_accession\tGSM2\tGSM1",
        "!Sample_characteristics_ch1\tage: 70\tage: 50",
        "!series_matrix_table_begin\nID_REF\tGSM2\tGSM1\n!series_matrix_table_end",
    ]
    matrix = write(tmp_path / "GSE1_series_matrix.txt", "\n".join(rows).encode())
    assert read_cel(tmp_path, **chip, clinical=matrix).clinical["age"].to_dict() == {"GSM1": 50, "GSM2": 70}


def test_chip_without_mismatches_has_rma_and_no_calls(tmp_path, arrays, chip):
    cdf = write(tmp_path / "Toy.cdf", synthetic.text_cdf(with_mm=False))
    result = read_cel(arrays, cdf=cdf, method="rma")
    assert_frame_equal(result.expression, read_cel(arrays, cdf=chip["cdf"], method="rma").expression)
    assert result.calls.isna().all(axis=None)
    result.save(tmp_path / "out")
    assert pd.read_table(tmp_path / "out/tables/detection_calls.tsv.gz", index_col=0).isna().all(axis=None)
    with pytest.raises(ps.InputError, match="--method rma"):
        read_cel(arrays, **chip | {"cdf": cdf})
    with pytest.raises(ps.InputError, match="--drop-absent"):
        read_cel(arrays, cdf=cdf, method="rma", preset="paper")


def test_command_writes_a_cohort_that_merge_and_score_take(tmp_path, arrays, chip, capsys):
    genes = [f"gene{number // 2}" for number in range(len(SETS))]
    pd.DataFrame({"ID": SETS, "Gene Symbol": genes}).to_csv(tmp_path / "genes.csv", index=False)
    write(tmp_path / "ages.csv", b"age,file\n61,b5.CEL\n40,a0.CEL\n")
    other = write_arrays(tmp_path / "raw", {name: scan(30 + n) for n, name in enumerate(["=1+1", 'a "b"', "é 3"])})
    one, two, features = tmp_path / "one", tmp_path / "two", ["--features", tmp_path / "genes.csv"]
    assert command(chip, arrays, *features, "--clinical", tmp_path / "ages.csv", "--out", one) == 0
    assert command(chip, other, *features, "--out", two) == 0

    result, cohort = read_cel(arrays, **chip, features=tmp_path / "genes.csv"), ps.read_cohort(one)
    assert cohort.scale == "log"
    assert cohort.expression.shape == (50, 6)
    assert_frame_equal(cohort.expression, result.cohort.expression, rtol=0, atol=1e-6)
    assert cohort.clinical["age"].dropna().to_dict() == {"a0": 40, "b5": 61}
    assert len(cohort.where("qc_outlier", "false").samples) == (~result.quality["outlier"]).sum()
    assert (pd.read_table(one / "tables/detection_calls.tsv.gz", index_col=0) == result.calls).all(axis=None)
    assert_allclose(pd.read_table(one / "tables/detection_p.tsv.gz", index_col=0), result.detection_p, atol=1e-7)
    summary = (one / "summary.json").read_text()
    assert json.loads(summary)["parameters"] == {"preset": "default", "method": "gcrma", "drop_absent": 0}
    assert str(tmp_path.parent) not in summary
    assert pd.read_table(two / "expression.tsv.gz").columns[1] == "'=1+1"

    assert main(["merge", str(one), str(two), "--out", str(tmp_path / "merged")]) == 0
    merged = ps.read_cohort(tmp_path / "merged")
    assert list(merged.samples[6:]) == ["=1+1", 'a "b"', "é 3"]
    scores = ps.score_pathways(merged.expression, {"raised": genes[40:50]}).loc["raised"]
    assert set(scores.nlargest(3).index) == {"b3", "b4", "b5"}

    capsys.readouterr()
    assert command(chip, arrays, "--out", one) == 2
    assert command(chip, arrays, "--out", one, "--force") == 0
    assert "give --features FILE" in capsys.readouterr().out
    assert not (one / "features.tsv").exists()
    assert not list(tmp_path.rglob(".pathstrata*"))
