import pandas as pd
from support import SETS, subtype_tables

import pathstrata as ps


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
