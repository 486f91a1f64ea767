"""No text overlaps other text or is cut off, in the saved figures and in those that users draw."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image
from plots import studies

import pathstrata as ps
from pathstrata.plots.saving import save_figure

pytestmark = pytest.mark.slow

RESULTS = {
    "2 subtypes of 30": lambda: studies.subtypes(2, 30, False),
    "8 subtypes of 30": lambda: studies.subtypes(8, 30, True),
    "8 subtypes of 500": lambda: studies.subtypes(8, 500, True, preset="paper"),
    "2 cohorts of 30": lambda: studies.prognosis(2, 30, False),
    "8 cohorts of 500": lambda: studies.prognosis(8, 500, True),
    "2 classes of 30": lambda: studies.diagnosis(2, 30, False),
    "8 classes of 500": lambda: studies.diagnosis(8, 500, True),
    "all of 4 classes": lambda: studies.other_kind("class_", "group"),
    "a number": lambda: studies.other_kind("value", "age"),
}


def faults(ax):
    """By matplotlib's own measure of each text, whatever way it was placed."""
    if ax.get_legend():
        ax.figure.draw_without_rendering()  # places its text
    texts = [*ax.texts, ax.title, *(ax.get_legend().get_texts() if ax.get_legend() else [])]
    for axis in (ax.xaxis, ax.yaxis):
        if axis.get_visible():
            axis.get_tightbbox()  # places the label
            low, high = sorted(axis.get_view_interval())
            ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=True)
            texts += [axis.label, *(label for place, label in ticks if low <= place <= high)]
    slack, page = 0.3 * ax.figure.dpi / 72, ax.figure.bbox
    boxes = [(text.get_text(), Text.get_window_extent(text).padded(-slack)) for text in texts if text.get_text()]
    assert boxes
    cut = [name for name, box in boxes if not (page.contains(*box.min) and page.contains(*box.max))]
    return cut + [(one, other) for (one, first), (other, second) in combinations(boxes, 2) if first.overlaps(second)]


def one_of_each(*results):
    """Of each function, the figure with the largest table."""
    drawings = [drawing for result in results for drawing in result.figures.values()]
    return {drawing.function: drawing for drawing in sorted(drawings, key=lambda drawing: drawing.table.size)}.values()


@pytest.mark.parametrize("setting", RESULTS)
def test_saved_figures(setting, tmp_path, monkeypatch):
    saved, savefig = [], Figure.savefig

    def remember(figure, *arguments, **options):
        savefig(figure, *arguments, **options)
        figure.set_dpi(options["dpi"])
        saved.append(figure)

    monkeypatch.setattr(Figure, "savefig", remember)
    for drawing in one_of_each(RESULTS[setting]()):
        save_figure(drawing.function, drawing.table, drawing.title, tmp_path / "figure")
        assert faults(saved[-1].axes[0]) == [], drawing.caption
        with Image.open(tmp_path / "figure.png") as image:
            pixels, dpi = np.asarray(image), image.info["dpi"]
        assert round(dpi[0]) == 300
        assert pixels.min() == 0
        assert pixels[[0, -1]].min() == pixels[:, [0, -1]].min() == 255, drawing.caption


def test_figures_that_make_their_own_axes():
    for drawing in one_of_each(*(result() for name, result in RESULTS.items() if name.startswith("8"))):
        ax = drawing.plot()
        pyplot.close(ax.figure)
        assert faults(ax) == [], drawing.caption


def test_the_measure_finds_faults():
    ax = ps.plot_null(pd.DataFrame({"estimate": [0.4, 0.5], "observed": 0.7}))
    pyplot.close(ax.figure)
    for x, text in [(0.5, "one"), (0.5, "other"), (9, "beyond")]:
        ax.text(x, 0.5, text)
    assert faults(ax) == ["beyond", ("one", "other")]


def test_those_results_have_every_public_figure():
    used = {drawing.function.__name__ for result in RESULTS.values() for drawing in result().figures.values()}
    assert used == {name for name in dir(ps) if name.startswith("plot_")}
