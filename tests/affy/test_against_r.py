import json

import numpy as np
import pandas as pd
import pytest
from affy import synthetic
from numpy.testing import assert_allclose
from support import real_data

from pathstrata.affy.cel_files import CelFile
from pathstrata.affy.chip import read_layout
from pathstrata.affy.gcrma import Loess, r_sample, spline_basis
from pathstrata.analyses.cel import read_cel
from pathstrata.errors import InputError

pytestmark = pytest.mark.slow

R = json.loads((synthetic.REFERENCE / "values.json").read_text())
CHIPS = {
    "test3": ("Test3.text.CDF", "Test3_probe_tab.gz"),
    "u95a": ("HG_U95A.derived.CDF.gz", "HG-U95Av2_probe_tab.gz"),
    "hu6800": ("Hu6800.CDF.gz", None),
}


def stored(name):
    return pd.read_table(real_data("affy", "reference", f"{name}.tsv.gz"), index_col=0)


def real(name, **options):
    cdf, probes = (file and real_data("affy", "chip", file) for file in CHIPS[name])
    return read_cel(real_data("affy", "cel", name), **{"cdf": cdf, "probes": probes} | options)


def assert_same(ours, theirs, tolerance):
    assert list(ours.index) == list(theirs.index)
    assert list(ours.columns) == list(theirs.columns)
    assert_allclose(ours, theirs, rtol=0, atol=tolerance)


def test_rma_and_calls_with_saturation_and_ties(tmp_path, chip):
    synthetic.write_arrays(tmp_path, synthetic.two_groups() | {"c": synthetic.awkward_scan()})
    result = read_cel(tmp_path, cdf=chip["cdf"], method="rma")
    assert list(result.expression.index) == R["probe_sets"]
    assert_allclose(result.expression, R["rma"], rtol=0, atol=1e-7)
    assert_allclose(result.detection_p, R["p"], rtol=0, atol=1e-7)
    assert result.calls.to_numpy().tolist() == R["calls"]


def test_spline_basis():
    assert_allclose(spline_basis(), R["basis"], atol=1e-9)


def test_loess():
    x, y, fitted = (np.array(R["loess"][name]) for name in ("x", "y", "fitted"))
    loess = Loess(x)
    assert_allclose(loess.fitted(loess.fit(y)), fitted, atol=1e-8)


@pytest.mark.parametrize("total", R["draws"])
def test_random_draws(total):
    assert r_sample(int(total), 50).tolist() == R["draws"][total]


@pytest.mark.parametrize("name", CHIPS)
def test_real_rma_and_calls(name):
    result = real(name, method="rma")
    assert_same(result.expression, stored(f"{name}_rma"), 1e-7)
    assert_same(result.detection_p, stored(f"{name}_mas5_pvalues"), 1e-4)
    assert (result.calls == stored(f"{name}_mas5_calls")).all(axis=None)


@pytest.mark.parametrize("name", ["test3", "u95a"])
def test_real_gcrma(name):
    assert_same(real(name).expression, stored(f"{name}_gcrma"), 1e-7)


def test_real_gcrma_where_controls_have_no_sequence(tmp_path):
    table = pd.read_table(real_data("affy", "chip", CHIPS["u95a"][1]))
    table[~table.iloc[:, 0].str.startswith("AFFX")].to_csv(tmp_path / "probes.csv", index=False)
    result = real("u95a", probes=tmp_path / "probes.csv")
    assert_same(result.expression, stored("u95a_gcrma_without_AFFX_sequences"), 1e-7)
    assert "have no sequence" in " ".join(result.notes)
    assert not result.quality["outlier"].any()


def test_real_gcrma_from_r_packages():
    result = real("test3", cdf=real_data("affy/chip/test3cdf.rda"), probes=real_data("affy/chip/test3probe.rda"))
    assert_same(result.expression, stored("test3_gcrma"), 1e-7)


def test_real_cel_files():
    for name, row in stored("cel_summary").filter(regex="formats|TestB|av06", axis=0).iterrows():
        file = CelFile(real_data("affy", name))
        header, (cells, _) = file.header(), file.read()
        assert (header.chip, header.columns, header.rows) == (row["chip"], row["cols"], row["rows"])
        assert cells.sum() == pytest.approx(row["sum"], rel=1e-12)
        some = stored("cel_cells").loc[name]
        assert_allclose(cells[some["cell"]], some["intensity"], rtol=1e-12)


@pytest.mark.parametrize("name", ["Test3.text.CDF", "Test3.xda.CDF", "test3cdf.rda"])
def test_real_layouts(name):
    layout, expected = read_layout(real_data("affy", "chip", name)), stored("test3_layout")
    assert np.repeat(layout.probe_sets, layout.sizes).tolist() == list(expected.index)
    assert np.array_equal(np.column_stack([layout.pm, layout.mm]), expected)


def test_real_layout_without_a_name_is_judged_by_the_array(tmp_path):
    cdf = synthetic.write(tmp_path / "layout.cdf", real_data("affy/chip/Test3.xda.CDF").read_bytes())
    assert_same(real("test3", cdf=cdf, method="rma").expression, stored("test3_rma"), 1e-7)
    with pytest.raises(InputError, match=r"layout\.cdf is not the layout of .*Hu6800"):
        real("hu6800", cdf=cdf, method="rma")
