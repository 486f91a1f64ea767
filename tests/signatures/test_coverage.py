import pytest
from support import GENES, SETS, outcome_tables, quick_signature

import pathstrata as ps
from pathstrata.io.gene_panel import read_gene_panel


def cohort(seed, name, genes=GENES[:200], samples=100, effect=1):
    expression, clinical = outcome_tables(seed, samples, effect, name)
    return ps.Cohort(expression.loc[genes], clinical, name=name)


def find(cohorts, **options):
    return quick_signature(cohorts, survival="os", folds=2, **options)


def validate(genes, cohorts):
    model = ps.SignatureModel(name="m", genes=[{"gene": gene, "weight": weight} for gene, weight in genes.items()])
    return ps.validate(model, cohorts, survival="os", random_signatures=0)


def test_genes_are_chosen_so_that_a_validation_cohort_measures_four_in_five():
    panel = GENES[:200:4]
    result, reversed_ = (find(cohort(0, "a"), validate=cohort(1, "v", panel, effect=each)) for each in (1, -1))
    assert 0.8 <= result.genes["gene"].isin(panel).mean() < 1
    assert result.validated
    assert result.model == reversed_.model


def test_a_held_out_panel_is_scored_on_genes_that_it_measures():
    result = find([cohort(0, "a"), cohort(1, "panel", GENES[:200:6])])
    assert result.signal
    assert list(result.summary["not_tested"]) == ["a"]  # the panel holds no gene set to learn from


def test_a_panel_without_the_signal_costs_no_genes_and_is_not_tested():
    training = cohort(0, "a", effect=2)
    result = find(training, validate=cohort(1, "v", GENES[100:110]))
    assert result.model == find(training).model
    assert result.conclusion[0].startswith("Signal:")
    assert "could not be tested in v" in result.conclusion[0]


def test_patients_who_cannot_be_scored_are_not_entered_as_chance():
    apart = cohort(2, "apart", GENES[300:400], 300, effect=0)
    result = find([cohort(0, "a"), cohort(1, "b"), apart])
    assert result.signal
    assert result.overall("held-out")["samples"] == 200
    assert result.held_out.shuffled.observed == pytest.approx(result.overall("held-out")["c_index"])
    alone = find([cohort(0, "a"), apart])
    assert alone.conclusion[0].startswith("Signal:")
    assert "could not be tested in apart" in alone.conclusion[0]


def test_a_fold_that_selects_nothing_counts_as_chance():
    result = find([cohort(0, "a", effect=2, samples=150), cohort(1, "b", effect=0)], preset="paper")
    assert result.performance.set_index(["role", "cohort"])["c_index"]["held-out", "a"] == 0.5
    assert "counted_as_chance" in [note.code for note in result.notes]


def test_coverage_is_in_the_headline():
    cohorts, real = cohort(1, "v", samples=200), SETS["set00"]
    few, most = (validate(dict.fromkeys([*real[:n], *GENES[300 : 306 - n]], 1), cohorts) for n in (2, 4))
    assert few.pooled["p_value"] < 1e-6
    assert not few.validated
    assert "could not be tested for overall survival: v measures only 2 of its 6 genes" in few.conclusion[0]
    assert most.validated
    assert "only 4 of its 6 genes" in most.conclusion[0]
    assert most.conclusion[1].grade == "moderate"
    assert not validate({**dict.fromkeys(real[:5], 1), GENES[300]: 9}, cohorts).validated


def test_the_better_of_two_estimates_is_not_quoted_alone():
    result = find(cohort(0, "a", samples=200, effect=0.6), validate=cohort(1, "v", samples=200, effect=2.5))
    assert result.signal
    assert result.conclusion[1].grade != "strong"
    assert f"from {result.overall('held-out')['c_index']:.2f} in the held-out samples" in result.conclusion[1]


def test_genes_are_chosen_from_a_list_which_the_study_file_keeps(tmp_path):
    listed, training = [*SETS["set00"][:5], *GENES[100:120]], cohort(0, "a")
    (tmp_path / "panel.txt").write_text("\n".join(["Gene", *map(str.upper, listed), "absent"]))
    sets = {name: genes for name, genes in SETS.items() if name != "set00"}
    result, direct = (find(training, sets=sets, genes=each) for each in (tmp_path / "panel.txt", listed))
    assert set(listed[:5]) <= set(result.genes["gene"]) <= set(listed)
    assert result.signal
    assert result.model == direct.model
    assert next(note for note in result.notes if note.code == "listed_genes_absent").endswith(": absent.")
    assert result.specification.as_keys["genes"][-2:] == ["GENE119", "absent"]
    with pytest.raises(ps.InputError, match="No training cohort measures any"):
        find(training, genes=["absent"])


@pytest.mark.parametrize(
    "text",
    [
        "ESR1\nHER2\nMKI67\n",
        "my favourites\nESR1\nHER2\nMKI67",
        "ESR1, HER2, MKI67\n",
        "ESR1 HER2\nMKI67\n",
        "rank,Symbol,note\n1,ESR1,AR\n2,HER2,AR\n3,MKI67,AR\n",
        '"x"\n"1" "ESR1"\n"2" "HER2"\n"3" "MKI67"\n',
        "# an assay\nESR1\t0.5\nHER2\t1\nMKI67\t2\n",
    ],
)
def test_a_list_of_genes_as_people_write_it(text, tmp_path):
    (tmp_path / "genes.txt").write_text(text)
    assert read_gene_panel(tmp_path / "genes.txt") == ["ESR1", "HER2", "MKI67"]


def test_a_cohort_that_lacks_only_the_true_genes_does_not_fill_the_signature_with_noise():
    training, others = cohort(0, "a"), [gene for gene in GENES[:200] if gene not in {*SETS["set00"], *SETS["set01"]}]
    result = find(training, validate=cohort(1, "v", others))
    assert result.model == find(training).model
    assert result.conclusion[0].startswith("Signal:")


def test_a_signal_that_only_one_training_cohort_measures_is_tested_within_it():
    others = [gene for gene in GENES[:200] if gene not in {*SETS["set00"], *SETS["set01"]}]
    result = find([cohort(0, "a", samples=150), cohort(1, "b", others)])
    assert result.signal
    assert (result.summary["held_out"]["left_out"], list(result.summary["not_tested"])) == ("folds", ["b"])
    assert result.model.predict(cohort(2, "new"))["risk"].std() > 0.1


@pytest.mark.parametrize("kept", [0, 8])
def test_genes_without_usable_values_are_not_measured(kept):
    whole, genes = cohort(1, "v"), SETS["set00"][:6]
    table = whole.expression.copy()
    table.iloc[2:6, kept:] = float("nan") if kept else 0
    assert (
        "measures only 2 of its 6" in validate(dict.fromkeys(genes, 1), ps.Cohort(table, whole.clinical)).conclusion[0]
    )
