"""The reports as a browser shows them. Without Chromium these skip, unless PATHSTRATA_TEST_BROWSER is `required`."""

import csv
import os
import re
import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from support import SETS, outcome_tables, quick_signature, subtype_tables

import pathstrata as ps
from pathstrata.report.page import Page

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=alert(1)>"
FORMULA = "=1+1"
LONG = "averylongname" * 6
HOSTILE_SETS = {f"{FORMULA}{MARKUP}{name}": genes for name, genes in SETS.items()}
PHONE, A4 = {"width": 375, "height": 700}, {"width": 688, "height": 1000}


def lacking(what):
    (pytest.fail if os.environ.get("PATHSTRATA_TEST_BROWSER") == "required" else pytest.skip)(
        f"{what} is not installed"
    )


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        lacking("Chromium")
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        lacking("Playwright")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@contextmanager
def opened(browser, report):
    """The page alone, as if mailed. It must ask for nothing, and complain of nothing."""
    alone = shutil.copy(report, report.parent.parent / "mailed.html")
    tab, trouble = browser.new_page(), []
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on("pageerror", lambda event: trouble.append(event))
    tab.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda r: r.url == alone.as_uri() or r.url.startswith("data:") or trouble.append(r.url))
    tab.goto(alone.as_uri())
    for table in tab.locator("figure.table").all():
        table.locator(".extent button").wait_for(state="attached")
    yield tab
    tab.close()
    assert trouble == []


def hostile(tables, name):
    expression, clinical = tables
    labels = {"a": MARKUP, "b": FORMULA, "c": LONG, "control": MARKUP, "benign": FORMULA}
    clinical = clinical.replace({"group": labels}).assign(**{FORMULA: np.arange(len(clinical)) % 7})
    return ps.Cohort(expression.add_prefix(FORMULA), clinical.add_prefix(FORMULA, axis=0), name=name)


def signature():
    return quick_signature(hostile(outcome_tables(0), MARKUP), HOSTILE_SETS, survival="os", adjust=FORMULA)


def validation():
    found = quick_signature(
        ps.Cohort(*outcome_tables(0)), HOSTILE_SETS, class_="group=case", preset="paper", pathway_p=0.01, gene_p=0.01
    )
    return ps.validate(found.model, hostile(outcome_tables(1), MARKUP + LONG), random_signatures=0)


def subtypes():
    return ps.find_subtypes(
        hostile(subtype_tables(0), MARKUP), HOSTILE_SETS, labels="group", preset="paper", null_sets=5
    )


def replication():
    found = ps.find_subtypes(ps.Cohort(*subtype_tables(0)), HOSTILE_SETS, resamples=20, max_k=3, null_sets=0)
    return ps.validate(found.model, hostile(subtype_tables(1), MARKUP + LONG), labels="group", survival="os")


def column(table, number):
    return table.locator(f"tbody td:nth-child({number})").all_text_contents()


@pytest.mark.parametrize("analysis", [signature, validation, subtypes, replication])
def test_a_report_works_alone_at_any_width_and_keeps_text_as_text(browser, tmp_path, analysis):
    report = analysis().save(tmp_path / "out")
    with opened(browser, report) as tab:
        assert MARKUP in tab.locator("h1").inner_text()
        assert tab.locator("script").count() == 1
        assert tab.locator("img").count() == tab.locator("figure.drawing").count() > 0
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert tab.locator(".document > div").inner_text().split() == (tmp_path / "out/methods.txt").read_text().split()
        assert all((report.parent / name).exists() for name in tab.locator(".file").all_text_contents())

        checklist = tab.locator("figure.prose")
        items = column(checklist, 1)
        checklist.get_by_role("button", name="Item").click(click_count=2)
        assert column(checklist, 1) == items[::-1]
        checklist.get_by_role("searchbox").fill("partly open")
        assert set(column(checklist, 3)) == {"partly open"}
        assert checklist.locator("tbody tr:not(.open)").count() == 0

        tab.set_viewport_size(PHONE)
        assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
        tab.set_viewport_size(A4)
        tab.emulate_media(media="print")
        assert tab.evaluate("document.documentElement.scrollWidth") == A4["width"]
        assert tab.locator("input:visible, .control:visible, nav:visible").count() == 0
    for path in (report.parent / "tables").iterdir():
        with path.open(newline="") as stream:
            cells = [cell for row in csv.reader(stream, delimiter="\t") for cell in row]
        assert not any(cell.startswith(FORMULA) for cell in cells), path.name


def page_with(table, folder):
    page = Page("A table", ["Its conclusion."], [])
    page.section("Table")
    page.table("table", table, "Its caption.")
    folder.mkdir()
    page.write(folder)
    return folder / "report.html"


def test_tables_sort_by_the_true_values_from_the_keyboard(browser, tmp_path):
    table = pd.DataFrame(
        {
            "name": ["b10", "b9", "", "A", MARKUP, "c"],
            "p_value": [1e-305, np.nan, 0.5001, 0, 0.5, 2e-5],
            "z": [-10, 2, np.nan, 1e5, -1.5, 9],
            "row": range(6),
        }
    )
    with opened(browser, page_with(table, tmp_path / "out")) as tab:

        def after_sorting(header):
            tab.get_by_role("button").get_by_text(header, exact=True).press("Enter")
            return "".join(column(tab, 4))

        assert column(tab, 2) == ["< 1e-300", "n/a", "0.50", "< 1e-300", "0.50", "2.0e-5"]
        assert [after_sorting("P") for _ in range(3)] == ["305421", "245031", "012345"]
        assert after_sorting("z") == "041532"
        assert tab.locator("[aria-sort=ascending]").all_text_contents() == ["z"]
        assert after_sorting("Name") == "431052"
        assert column(tab, 1)[0] == MARKUP


def test_any_of_ten_thousand_rows_can_be_found_in_a_small_page(browser, tmp_path):
    rng = np.random.default_rng(0)
    names = [f"PATHWAY_{number}_OF_{rng.integers(10**6)}" for number in range(10_000)]
    table = pd.DataFrame({"pathway": names, "p_value": np.sort(rng.random(10_000)), "z": rng.normal(size=10_000)})
    report = page_with(table, tmp_path / "out")
    assert report.stat().st_size < 250_000
    with opened(browser, report) as tab:
        assert column(tab, 1) == names[:15]
        tab.get_by_role("button").get_by_text("z", exact=True).click()
        assert column(tab, 1)[0] == names[table["z"].argmin()]
        tab.get_by_role("button", name="Show more").click()
        assert re.fullmatch(r"215 of 10,000 rows\.", tab.get_by_role("status").inner_text())
        tab.get_by_role("searchbox").fill(names[-1].lower().replace("_", " "))
        assert column(tab, 1) == names[-1:]
        tab.get_by_role("searchbox").fill(MARKUP)
        assert tab.get_by_role("status").inner_text() == "No row matches."


@pytest.mark.parametrize("name", ["GSE312", LONG])
def test_a_table_of_many_cohorts_is_printed_whole(browser, tmp_path, name):
    table = pd.DataFrame(
        {"": ["Observed over expected at 5 years"]} | {f"{name}{n}": "-0.025 (-0.108 to 0.059)" for n in range(20)}
    )
    with opened(browser, page_with(table, tmp_path / "out")) as tab:
        tab.set_viewport_size(A4)
        tab.emulate_media(media="print")
        assert tab.evaluate("document.documentElement.scrollWidth") == A4["width"]
