import inspect
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from plots import studies
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform
from support import SETS, outcome_tables, quick_signature, subtype_tables

import pathstrata as ps
from pathstrata.io.tables import write_table
from pathstrata.plots.saving import save_figure

pytestmark = pytest.mark.slow

ODD = ["_first", r"$\notmath{$ or $5", "<b>&amp;</b>", "=SUM(A1)", "NA", "007", "腺癌 Ёж", "bell\a"]


def blank():
    return Figure().subplots()


def curves(times):
    return pd.concat(ps.kaplan_meier(time, [1] * len(time)).assign(group=name) for name, time in times.items())


def legend_colours(ax):
    legend = ax.get_legend()
    keys = zip(legend.get_texts(), legend.legend_handles, strict=True)
    return {text.get_text(): to_hex(key.get_color()) for text, key in keys if key.get_visible()}


def test_each_figure_is_redrawn_from_its_file(tmp_path):
    results = studies.subtypes(2, 30, False), studies.prognosis(2, 30, False), studies.diagnosis(2, 30, False)
    drawings = [*studies.subtypes(8, 500, True, preset="paper").figures.values()]
    drawings += [drawing for result in results for drawing in result.figures.values()]
    for function, drawing in {drawing.function: drawing for drawing in drawings}.items():
        before = drawing.table.copy()
        write_table(drawing.table, tmp_path / "table.tsv")
        pictures = {save_figure(function, table, "", tmp_path / "a") for table in (before, tmp_path / "table.tsv")}
        assert len(pictures) == 1, function.__name__
        pd.testing.assert_frame_equal(before, drawing.table)


def test_saved_files_are_the_same_whatever_the_users_settings(tmp_path):
    table = curves({"young": [9, 10], "aged": [1, 2]})
    own = {"savefig.bbox": "tight", "savefig.transparent": True, "savefig.dpi": 50, "markers.fillstyle": "none"}
    save_figure(ps.plot_survival, table, "", tmp_path / "usual")
    with matplotlib.rc_context(own | {"svg.fonttype": "path", "figure.autolayout": True}):
        save_figure(ps.plot_survival, table, "", tmp_path / "own")
        assert {name: matplotlib.rcParams[name] for name in own} == own
    for suffix in ("png", "svg"):
        assert (tmp_path / f"own.{suffix}").read_bytes() == (tmp_path / f"usual.{suffix}").read_bytes()


def test_a_given_axes_needs_no_pyplot_and_finding_needs_no_matplotlib():
    program = """
import sys
import pathstrata as ps
from plots import studies
result = studies.subtypes(2, 30, False, preset="paper")
repr(result), result.summary, ps.find_signature, ps.validate
assert "matplotlib" not in sys.modules
import matplotlib.figure
settings, ax = dict(dict.items(matplotlib.rcParams)), matplotlib.figure.Figure().subplots()
assert result.plot("heat_map", ax=ax) is ax
assert "matplotlib.pyplot" not in sys.modules and dict(dict.items(matplotlib.rcParams)) == settings
"""
    folder = str(Path(__file__).parent.parent)
    subprocess.run([sys.executable, "-c", f"import sys; sys.path.insert(0, {folder!r})\n{program}"], check=True)


def test_curves_legend_and_numbers_at_risk_agree_when_groups_are_not_alphabetical():
    times = {"young": [9, 10], "middle": [4, 5, 6], "aged": [1, 1, 2, 2]}
    ax = ps.plot_survival(curves(times), ax=blank())
    colours, texts, ticks = legend_colours(ax), [text.get_text() for text in ax.texts], ax.get_xticks()
    assert list(colours) == list(times)
    for name, time in times.items():
        curve = next(line for line in ax.lines if to_hex(line.get_color()) == colours[name])
        assert curve.get_xdata()[-1] == max(time)
        assert texts[texts.index(name) + 1 :][: len(ticks)] == [str(sum(t >= tick for t in time)) for tick in ticks]


def test_a_large_cohort_has_few_marks_and_the_same_curve():
    rng = np.random.default_rng(0)
    table = ps.kaplan_meier(rng.exponential(size=20_000), rng.integers(0, 2, 20_000))
    curve, marks = ps.plot_survival(table, ax=blank()).lines[:2]
    assert 500 < len(curve.get_xdata()) < 3000
    assert 50 < len(marks.get_xdata()) < 500
    drawn = curve.get_ydata()[np.searchsorted(curve.get_xdata(), table["time"], "right") - 1]
    assert_allclose(drawn, table["survival"], atol=0.0025)


def test_a_group_keeps_its_colour_and_no_other_kind_has_it():
    result, seen = studies.subtypes(8, 30, True), {}
    for name in ("principal_components", "survival_os_by_subtype", "survival_os_by_label", "cohorts_after_correction"):
        seen |= legend_colours(result.plot(name, ax=blank()))
    assert seen == legend_colours(result.plot("heat_map", ax=blank()))
    assert len(set(seen.values())) == 8 + 8 + 2


def test_colours_stay_when_a_cohort_lacks_a_class():
    first, second = studies.outcome_cohorts(2, 60, False, classes=4)
    fewer = second.where("group", ["class0", "class3"])
    result = ps.validate(studies.diagnosis(2, 30, False).model, [first, fewer], random_signatures=0)
    every, some = (legend_colours(result.plot(f"validation_cohort{n}_group_class0_pca", ax=blank())) for n in (0, 1))
    assert some == {name: every[name] for name in ("class0", "class3")}
    assert len(set(every.values())) == 4


def test_names_stay_text(tmp_path):
    table = curves({name: [number + 1, 20] for number, name in enumerate(ODD)})
    expected = [name.strip("\a") for name in ODD]
    with matplotlib.rc_context({"text.usetex": True}):
        ax = ps.plot_survival(table, ax=blank(), title=ODD[1])
    assert list(legend_colours(ax)) == expected
    assert not any(text.get_parse_math() or text.get_usetex() for text in [ax.title, *ax.get_legend().get_texts()])
    write_table(table, tmp_path / "table.tsv")
    svg, _ = save_figure(ps.plot_survival, tmp_path / "table.tsv", "", tmp_path / "figure")
    texts = [element.text for element in ElementTree.fromstring(svg).iterfind(".//{*}text")]
    assert [texts.count(name) for name in expected] == [2] * len(ODD)


def test_the_dendrogram_is_the_tree_of_each_subtype():
    result = studies.subtypes(2, 30, False)
    table = result.figures["heat_map"].table
    assert sorted(table["sample"]) == sorted(result.profiles.columns)
    for _, own in table.groupby("group: Subtype"):
        heights = own["height"].to_numpy()
        distances = squareform(cophenet(ps.sample_tree(result.profiles[own["sample"]])))
        assert_allclose(distances[0, 1:], np.maximum.accumulate(heights[:-1]), atol=1e-6)
        assert_allclose(np.diag(distances, 1), heights[:-1], atol=1e-6)
        assert np.isnan(heights[-1])


def share_between(table):
    return table.groupby("group", observed=True)["pc1"].transform("mean").var() / table["pc1"].var()


def test_components_after_correction_are_those_of_combat():
    cohorts = studies.outcome_cohorts(2, 40, False)
    shift = np.random.default_rng(0).normal(size=(600, 1))
    cohorts[1] = ps.Cohort(cohorts[1].expression + shift, cohorts[1].clinical, name="shifted")
    figures = quick_signature(cohorts, survival="os", combine="combat").figures
    before, after = (figures[f"cohorts_{when}_correction"].table for when in ("before", "after"))
    assert share_between(before) > 0.95
    genes = pd.concat([cohort.expression for cohort in cohorts], axis=1).var(axis=1).nlargest(500).index
    merged = ps.merge_cohorts(cohorts).expression.loc[genes, after["sample"]]
    _, spread, axes = np.linalg.svd(merged.sub(merged.mean(axis=1), axis=0), full_matrices=False)
    assert_allclose(after["pc1"].abs(), np.abs(axes[0] * spread[0]), atol=1e-4)


def test_a_batch_that_was_evened_out_is_shown():
    expression, clinical = subtype_tables(0)
    batch = np.arange(60) % 2
    expression += np.outer(np.random.default_rng(0).normal(0, 6, 600), batch)
    cohort = ps.Cohort(expression, clinical.assign(plate=batch))
    figures = ps.find_subtypes(cohort, SETS, batch="plate", null_sets=0, null_draws=99, max_k=4).figures
    assert share_between(figures["cohorts_before_correction"].table) > 0.9
    assert share_between(figures["cohorts_after_correction"].table) < 0.1
    assert set(figures["heat_map"].table["group: plate"]) == {"0", "1"}


def test_the_flow_and_the_characteristics_account_for_every_sample(tmp_path):
    expression, clinical = outcome_tables(0, 60)
    clinical = clinical.assign(site=["lung"] * 50 + ["liver"] * 10, sex=["M", "female", None] * 20)
    clinical.iloc[:4, 0] = np.nan
    cohort = ps.Cohort(expression, clinical, name="one").where("site", "lung")
    ps.validate(studies.prognosis(2, 30, False).model, cohort, survival="os", random_signatures=0).save(tmp_path)
    flow = pd.read_table(tmp_path / "tables/sample_flow.tsv").fillna("")
    assert dict(flow[["left_out", "samples"]].to_numpy()) == {"site is not lung": 10, "no outcome": 4, "": 46}
    assert "60 samples read" in (tmp_path / "figures/sample_flow.svg").read_text()
    table = pd.read_table(tmp_path / "tables/cohort_characteristics.tsv").fillna({"level": ""})
    table, kept = table.set_index(["characteristic", "level"]).sort_index(), clinical[4:50]
    assert table.loc["sex", "samples"].to_dict() == {"female": 16, "male": 15, "missing": 15}
    assert table.loc[("age", ""), "median"] == kept["age"].median()
    assert table.loc[("os", "events"), "samples"] == kept["os_event"].sum()


def test_other_columns_do_not_move_the_axis():
    table = pd.DataFrame({"pathway": ["a"], "ari": 0.6, "published_low": 0, "published_high": 0.1})
    table = table.assign(matched_low=0.1, matched_high=0.3)
    plain, wider = (ps.plot_separation(each, ax=blank()) for each in (table, table.assign(genes_high=200)))
    assert plain.get_xlim() == wider.get_xlim()


def test_a_forest_plot_marks_what_it_cannot_show():
    table = pd.DataFrame(
        {"hazard_ratio": [2, 1e9, np.nan], "lower": [1.5, 0, np.nan], "upper": [3, np.inf, np.nan]}, ["a", "b", "c"]
    )
    ax = ps.plot_forest(table, ax=blank())
    assert {"2.00 (1.50 to 3.00)", "1e+09 (0.00 to ∞)", "not estimable"} < {text.get_text() for text in ax.texts}
    assert sorted(line.get_marker() for line in ax.lines if line.get_marker() != "None") == ["<", ">", "s"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="score"), "needs the columns score"),
        (lambda table: table.head(0), "without rows"),
        (lambda table: table.assign(score="high"), "'score' of the figure's table has 'high'"),
        (lambda table: table.assign(style="blueish"), "style 'blueish' is not known"),
        (lambda table: table.to_numpy(), "takes a table"),
        (lambda table: "absent.tsv", "absent.tsv"),
    ],
)
def test_a_wrong_table_is_refused(change, message):
    with pytest.raises(ps.InputError, match=message):
        ps.plot_score_boxes(change(pd.DataFrame({"group": ["a", "b"], "score": [1, 2]})))
    assert not pyplot.get_fignums()


def test_an_unknown_figure_is_refused_with_the_choices():
    with pytest.raises(ps.InputError, match="heat_map"):
        studies.subtypes(2, 30, False).plot("heatmap")


@pytest.mark.parametrize("name", [name for name in dir(ps) if name.startswith("plot_")])
def test_help_names_every_column(name):
    plot = getattr(ps, name)
    parameters = re.search(r"\nParameters\n(.*)\nReturns\n.*>>> table = ", plot.__doc__, re.DOTALL)[1]
    columns = inspect.getclosurevars(plot.draw).nonlocals["columns"]
    assert [column for column in columns if f"`{column}`" not in parameters] == []


def test_the_manual_lists_every_figure_and_its_example_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/figures.md").read_text()
    assert set(re.findall(r"`(plot_\w+)`", page)) == {name for name in dir(ps) if name.startswith("plot_")}
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    pyplot.close("all")
    assert (tmp_path / "figure_1.pdf").stat().st_size > 10_000
