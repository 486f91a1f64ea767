import matplotlib.colors
import pandas as pd
from matplotlib.figure import Figure
from support import SETS, subtype_tables

import pathstrata as ps
from pathstrata.plots.survival import plot_survival


def test_curves_legend_and_numbers_at_risk_agree_when_groups_are_not_alphabetical():
    times = {"young": [9, 10], "middle": [4, 5, 6], "aged": [1, 1, 2, 2]}
    curves = pd.concat(ps.kaplan_meier(time, [1] * len(time)).assign(group=name) for name, time in times.items())
    ax = Figure().subplots()
    plot_survival(ax, curves.assign(group=pd.Categorical(curves["group"], list(times))))
    legend = ax.get_legend()
    assert [text.get_text() for text in legend.get_texts()] == list(times)
    for handle, (name, time) in zip(legend.legend_handles, times.items(), strict=True):
        curve, *_ = (line for line in ax.lines if matplotlib.colors.same_color(line.get_color(), handle.get_color()))
        row = [text.get_text() for text in ax.texts if text.get_color() == handle.get_color()]
        assert curve.get_xdata()[-1] == max(time)
        assert row[:2] == [name, str(len(time))]


def test_the_text_of_users_stays_text(tmp_path):
    expression, clinical = subtype_tables(0)
    odd = {"a": "<script>alert(1)</script>", "b": r"$\notmath{$", "c": "=HYPERLINK(1) 腺癌"}
    cohort = ps.Cohort(expression, clinical.assign(group=clinical["group"].map(odd)), name="../<b>x</b>")
    sets = {f"<i>{name}": genes for name, genes in SETS.items()}
    result = ps.find_subtypes(cohort, sets, labels="group", survival="os", preset="paper", null_sets=10)
    page = result.save(tmp_path / "out").read_text()
    assert not any(tag in page + result._repr_html_() for tag in ("<script>alert", "<b>x", "<i>set"))
    assert "&lt;script&gt;alert" in page
    assert odd["b"] in (tmp_path / "out/figures/survival_os_by_label.svg").read_text()
    assert "\t'=HYPERLINK" in (tmp_path / "out/tables/assignments.tsv").read_text()
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_horizon_beyond_the_follow_up_is_not_estimated(tmp_path):
    expression, clinical = subtype_tables(0)
    short = clinical.assign(os_years=clinical["os_years"].clip(upper=0.5), os_event=clinical["os_years"] < 0.5)
    ps.find_subtypes(ps.Cohort(expression, short), SETS, k=3, survival="os", preset="paper").save(tmp_path)
    rates = pd.read_csv(tmp_path / "tables/survival_os_rates.tsv", sep="\t")
    assert rates["events"].sum() == short["os_event"].sum()
    assert rates["survival"].isna().all()
