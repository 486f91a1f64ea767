import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special
from support import floats, kegg, real_data, reference

import pathstrata as ps

R = reference("scores")
X = pd.DataFrame(floats(R["x"]), [f"g{n}" for n in range(1, 152)], [f"s{n}" for n in range(1, 15)])
SETS = R["sets"]
every_method = pytest.mark.parametrize("method", ["faime", "ssgsea", "singscore", "zscore", "gsva"])


def frozen(data, method, sets=SETS, cohort=X):
    return ps.score_pathways(data, sets, method, min_size=1, reference=cohort)


@pytest.mark.parametrize("method", R["scores"])
def test_equals_r_gsva(method):
    assert_allclose(ps.score_pathways(X, SETS, method, min_size=1), R["scores"][method], atol=1e-9, rtol=1e-9)


@pytest.mark.parametrize("alpha", [1, 5])
def test_faime_equals_seq2pathway(alpha):
    expression = pd.read_csv(real_data("reference", "faime_input.tsv.gz"), sep="\t", index_col=0)
    expected = pd.read_csv(real_data("reference", f"faime_alpha{alpha}.tsv"), sep="\t", index_col=0).dropna()
    scores = ps.score_pathways(expression, kegg(), "faime", alpha=alpha, min_size=1)
    assert sorted(scores.index) == sorted(expected.index)
    assert_allclose(scores.loc[expected.index], expected, rtol=1e-9)


def test_rank_scores_follow_their_definitions_with_ties():
    tied = X.round()
    ranks, n = tied.rank(), len(X)
    inside, outside = ranks.loc[SETS["c"]], ranks.drop(SETS["c"])
    faime = (inside * np.exp(inside / n - 1)).mean() - (outside * np.exp(outside / n - 1)).mean()
    lowest, highest = np.arange(1, 21).mean(), np.arange(n - 19, n + 1).mean()
    assert_allclose(frozen(tied, "faime").loc["c"], faime)
    assert_allclose(frozen(tied, "singscore").loc["c"], (inside.mean() - lowest) / (highest - lowest) - 0.5)
    assert_allclose(frozen(tied, "ssgsea").loc["c"], (inside**1.25).sum() / (inside**0.25).sum() - outside.mean())


@every_method
@pytest.mark.parametrize("gene", [SETS["a"][0], next(g for g in X.index if g not in SETS["a"])])
def test_a_missing_value_touches_one_sample_and_counts_nowhere(method, gene):
    gap = X.copy()
    gap.loc[gene, "s3"] = np.nan
    scores = frozen(gap, method)
    assert_allclose(scores.drop(columns="s3"), frozen(X, method).drop(columns="s3"), rtol=1e-12)
    assert_allclose(scores["s3"], frozen(X.drop(gene), method)["s3"], rtol=1e-12)


@every_method
def test_a_sample_or_a_set_scores_the_same_alone(method):
    together = ps.score_pathways(X, SETS, method, min_size=1)
    assert_allclose(frozen(X[["s5"]], method), together[["s5"]], rtol=1e-12)
    assert_allclose(frozen(X, method, {"b": SETS["b"]}), together.loc[["b"]], rtol=1e-12)


@every_method
def test_row_and_column_order_do_not_matter_when_most_values_are_zero(method):
    sparse = X.where(X.quantile(0.7) < X, 0).round()
    shuffled = sparse.sample(frac=1, random_state=0).iloc[:, ::-1]
    scores = ps.score_pathways(sparse, SETS, method)
    assert scores.notna().all().all()
    assert_allclose(ps.score_pathways(shuffled, SETS, method)[X.columns], scores, atol=1e-10)


@every_method
def test_a_set_with_no_gene_in_a_sample_has_no_score_there(method):
    gap = X.copy()
    gap.loc[SETS["a"], "s2"] = np.nan
    assert frozen(gap, method).isna().stack().pipe(lambda cells: cells[cells].index.tolist()) == [("a", "s2")]


def test_size_limits_apply_to_the_measured_genes_and_dropped_sets_are_listed():
    sets = {
        "mostly absent": [*SETS["e"], *(f"absent{n}" for n in range(30))],
        "kept": SETS["b"] * 2,
        "big": SETS["d"],
    }
    scores = ps.score_pathways(X, sets, max_size=10)
    assert scores.index.tolist() == ["kept"]
    assert scores.attrs["dropped_sets"] == ("mostly absent", "big")


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (X.iloc[:, :2], {"method": "gsva"}, "--reference"),
        (X, {"method": "plage"}, "Choose from: faime"),
        (X.T, {}, "transpose"),
        (pd.concat([X, X.iloc[:1]]), {}, "several rows: g1"),
        (X.assign(s1=-np.inf), {}, "infinite value in row g1, column s1"),
        (X.assign(note="text"), {}, "not numbers: note"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(ps.InputError, match=message):
        ps.score_pathways(data, SETS, **options)


@pytest.mark.parametrize("seed", range(3))
def test_values_that_differ_in_their_last_digit_are_ranked_apart(seed):
    rng = np.random.default_rng(seed)
    values = rng.choice([-2.5, -0.0, 0.0, 1e-300, 7.1, np.nan], (300, 5))
    values *= 1 + rng.integers(0, 40, values.shape) * np.finfo(float).eps
    table = pd.DataFrame(values, [f"g{n}" for n in range(300)])
    scores = ps.score_pathways(table, {gene: [gene] for gene in table.index}, "singscore", min_size=1)
    assert_allclose(scores, (table.rank() - 1) / (table.count() - 1) - 0.5, atol=1e-12)


def test_gsva_of_a_large_cohort_is_that_of_the_exact_kernel():
    rng = np.random.default_rng(0)
    cohort = pd.DataFrame(rng.gamma(2, size=(151, 2600)), X.index)
    cohort.iloc[0, :900], cohort.iloc[1, 20:400] = 0, np.nan
    on_grid = ps.score_pathways(cohort, SETS, "gsva", min_size=1).iloc[:, :20].to_numpy()
    bandwidth = cohort.std(axis=1).to_numpy() / 4
    quantiles = [
        np.nanmean(special.ndtr((cohort[[n]].to_numpy() - cohort.to_numpy()) / bandwidth[:, None]), axis=1)
        for n in range(20)
    ]
    exact = np.array([[walk(q, X.index.isin(genes)) for q in quantiles] for genes in SETS.values()])
    assert np.mean(np.abs(on_grid - exact) < 1e-9) > 0.97
    assert np.abs(on_grid - exact).max() < 0.02


def walk(quantiles, member):
    inside = member[np.argsort(-quantiles)]
    weights = np.abs(np.arange(len(inside), 0, -1) - len(inside) / 2) * inside
    path = np.cumsum(weights / weights.sum() - ~inside / np.sum(~inside))
    return max(path.max(), 0) + min(path.min(), 0)
