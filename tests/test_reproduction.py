"""The figures of docs/reproduction.md."""

import pytest
from support import kegg, real_data

import pathstrata as ps

pytestmark = pytest.mark.slow


def cohort(name):
    return ps.read_cohort(real_data("cohorts", name))


def published(data, sets=None, **options):
    return ps.find_subtypes(data, sets or kegg(), preset="paper", null_sets=0, **options)


def test_nci60():
    lines = cohort("nci60_ross2000_esl").where("in_paper_35", 1)
    assert set(published(lines, labels="tissue").model.pathways) == {"hsa04510", "hsa04512", "hsa05146"}
    three = {name: kegg()[name] for name in ("hsa04510", "hsa04512", "hsa05222")}
    ari = published(lines, three, labels="tissue", pathway_p=1).agreement.pathways["ari"].round(2)
    assert (len(ari), ari.min(), ari.max()) == (3, 0.36, 0.50)


def test_alizadeh():
    result = published(cohort("dlbcl_alizadeh2000"), labels="subtype", survival="os")
    assert result.features["kept"].tolist() == [3148]
    assert result.survival[0].by_label.log_rank.p_value == pytest.approx(0.0098, abs=5e-5)


def test_rosenwald():
    assert published(cohort("dlbcl_rosenwald2002"), k=3).pathways["pathway"][:2].tolist() == ["hsa04640", "hsa04060"]


@pytest.mark.parametrize(("name", "ratio", "p_value"), [("luad", 1.29, 0.0004), ("lusc", 0.92, 0.19)])
def test_the_43_genes_in_tcga(name, ratio, p_value):
    figures = ps.validate("lung-prognosis-43", cohort(f"lung_tcga_{name}")).pooled
    assert figures["hazard_ratio"] == pytest.approx(ratio, abs=0.005)
    assert figures["p_value"] == pytest.approx(p_value, rel=0.05)
