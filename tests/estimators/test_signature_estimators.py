import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import SETS, outcome_tables, quick_signature

import pathstrata as ps

EXPRESSION, CLINICAL = outcome_tables(0)
X, IS_CASE = EXPRESSION.T, CLINICAL["group"] == "case"
BATCH = pd.Series(np.resize(["a", "b"], len(X)), X.index)
BATCHED = X + np.outer(BATCH == "b", np.random.default_rng(0).normal(0, 2, X.shape[1]))
SURVIVAL = CLINICAL[["os_months", "os_event"]]


@pytest.mark.parametrize("method", ["faime", "gsva"])
def test_combat_and_pathway_scores_feed_any_classifier(method):
    pipeline = make_pipeline(
        ps.ComBatTransformer("batch"), ps.PathwayScorer(SETS, method), StandardScaler(), LogisticRegression()
    )
    assert (
        cross_validate(pipeline, BATCHED.assign(batch=BATCH), IS_CASE, scoring="roc_auc", cv=3)["test_score"].mean()
        > 0.75
    )


def test_transformers_equal_the_functions_and_freeze_their_fit():
    assert_allclose(ps.ComBatTransformer(BATCH).fit_transform(BATCHED), ps.combat(BATCHED.T, BATCH).T)
    scorer = ps.PathwayScorer(SETS, "zscore").fit(X)
    assert_allclose(scorer.transform(X.iloc[:1]), ps.score_pathways(EXPRESSION, SETS, "zscore").T.iloc[:1])
    assert list(scorer.get_feature_names_out()) == list(SETS)


def test_the_prognostic_estimator_is_the_default_signature():
    estimator = pickle.loads(pickle.dumps(ps.PrognosticSignature(SETS).fit(X, SURVIVAL)))
    model = quick_signature(ps.Cohort(EXPRESSION, CLINICAL), survival="os").model
    assert_allclose(estimator.predict(X), model.predict(EXPRESSION)["score"])


def test_the_prognostic_estimator_cross_validates_in_a_pipeline():
    y = np.array(
        list(zip(CLINICAL["os_event"], CLINICAL["os_months"], strict=True)), dtype=[("event", bool), ("time", float)]
    )
    pipeline = make_pipeline(ps.ComBatTransformer(BATCH), ps.PrognosticSignature(SETS, max_genes=20))
    assert cross_validate(pipeline, BATCHED, y, cv=3, error_score="raise")["test_score"].mean() > 0.65
    assert (
        cross_validate(ps.PrognosticSignature(SETS, cohort=BATCH), BATCHED, SURVIVAL, cv=3)["test_score"].mean() > 0.65
    )


def test_the_diagnostic_estimator_is_a_classifier():
    labels = IS_CASE.map({True: "yes", False: "no"})
    search = GridSearchCV(
        ps.DiagnosticSignature(ps.GeneSets(SETS)), {"max_genes": [3, 30]}, scoring="roc_auc", cv=3, error_score="raise"
    )
    best = search.fit(X, labels).best_estimator_
    expression, clinical = outcome_tables(1)
    assert search.best_score_ > 0.8
    assert best.score(expression.T, np.where(clinical["group"] == "case", "yes", "no")) > 0.75
    assert np.corrcoef(best.predict_proba(expression.T)[:, 1], best.decision_function(expression.T))[0, 1] > 0.9
    with pytest.raises(ps.InputError, match="two classes"):
        best.fit(X, ["case"] * len(X))
