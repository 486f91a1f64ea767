"""The default signature as an estimator. `fit` selects, freezes and calibrates; judging it is left to the caller."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from pathstrata.analyses.reading import PathLike, as_gene_sets
from pathstrata.arrays import Floats
from pathstrata.data.cohort import Cohort
from pathstrata.data.gene_sets import SetsLike
from pathstrata.dataset.dataset import Dataset
from pathstrata.errors import InputError, listing
from pathstrata.estimators.inputs import split_table, time_and_event
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.outcomes.binary import BinarySpec
from pathstrata.outcomes.survival_spec import SurvivalSpec
from pathstrata.parameters import DEFAULT_GENE_SETS, Scale, SignatureParameters
from pathstrata.signatures.analysis import train
from pathstrata.signatures.calls import Assessment, Caller
from pathstrata.stats.accuracy import concordance

_PLAINLY_UNLIKE = 1.5  # times the distance up to which `predict` gives groups


class _Signature(BaseEstimator):
    def __init__(
        self,
        gene_sets: SetsLike | PathLike = DEFAULT_GENE_SETS,
        *,
        max_genes: int = 100,
        cohort: Any = None,
        scale: Scale | None = None,
        seed: int = 0,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        self.gene_sets, self.max_genes, self.cohort = gene_sets, max_genes, cohort
        self.scale, self.seed, self.parameters = scale, seed, parameters

    def _fit(self, x: Any, clinical: pd.DataFrame, outcome_spec: OutcomeSpec) -> Self:
        table, groups = self._split(x)
        if len(clinical) != table.shape[1]:
            raise InputError(f"y has {len(clinical)} rows for the {table.shape[1]} samples of X. Give one per sample.")
        settings = SignatureParameters.resolve(
            **{"max_genes": self.max_genes, "seed": self.seed, **(self.parameters or {})}
        )
        if settings.standardise != "frozen":
            raise InputError("An estimator must score each sample alone. Add standardise='frozen' to its parameters.")
        whole = Cohort(table, clinical.set_axis(table.columns), name="training", scale=self.scale)
        cohorts = (
            [whole]
            if groups is None
            else [whole.subset(np.asarray(groups == name)).annotated(name=str(name)) for name in groups.unique()]
        )
        found = train(Dataset.of(cohorts, outcome_spec), as_gene_sets(self.gene_sets), settings)
        if not found.model.genes:
            raise InputError("No gene passed the thresholds. Loosen those in `parameters`, or leave them out.")
        self.scale_, self.model_, self.pathways_ = whole.scale, found.model, found.tables.pathways
        return self

    def _assess(self, x: Any, *, calls: bool = False) -> Assessment:
        check_is_fitted(self)
        cohort = Cohort(self._split(x)[0], name="X", scale=self.scale_)
        self.model_.coverage(cohort)
        table = cohort.gene_values(self.model_.collapse)
        # scikit-learn has no empty cells, and presumes that X is like the training data. So only a plain breach counts.
        if calls and _PLAINLY_UNLIKE < Caller(self.model_, table, None).nearest_platform[1].batch < np.inf:
            raise InputError(
                "X is unlike the training data, so its classes would be wrong. Rank it with decision_function, or use "
                "model_.predict(X.T, reference)."
            )
        found = self.model_.assess(table, trust=True)
        if np.isnan(found.group).any():
            rows = listing(np.flatnonzero(np.isnan(found.group)))
            raise InputError(f"Rows {rows} of X cannot be scored, as they lack most of the model's genes. Drop them.")
        return found

    def _split(self, x: Any) -> "tuple[pd.DataFrame, pd.Series[Any] | None]":
        table, groups = split_table(x, self.cohort)
        # y goes by position, and resampling may repeat an id.
        return table.set_axis([f"row {number:09}" for number in range(table.shape[1])], axis=1), groups


class PrognosticSignature(_Signature):
    """A survival signature from samples x genes. `y` is (time, event) pairs, or a scikit-survival array.

    `fit` selects, freezes and calibrates. Judging the result is left to the caller.

    Parameters
    ----------
    gene_sets : str, Path, GeneSets or dict
        As for `find_signature`.
    max_genes : int
        The most genes to keep; 0 for no limit.
    cohort : str or Series, optional
        If the samples come from several cohorts: a column of X, or a Series by sample id.
    scale : str, optional
        That of X, instead of detecting it.
    seed : int
    parameters : dict, optional
        Further fields of `SignatureParameters`.

    Attributes
    ----------
    model_ : SignatureModel
    pathways_ : DataFrame
        Every pathway tested.

    Examples
    --------
    >>> import pathstrata as ps
    >>> cohort = ps.demo_cohort()
    >>> y = cohort.clinical[["relapse_days", "relapse_event"]].dropna()
    >>> X = cohort.expression.T.loc[y.index]
    >>> ps.PrognosticSignature("hallmark", max_genes=20).fit(X, y).predict(X).shape
    (88,)
    """

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, time_and_event(y), SurvivalSpec(survival=("time:event",)))

    def predict(self, X: Any) -> Floats:
        """The score: higher is worse."""
        return self._assess(X).score[:, 0]

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C, within cohorts."""
        outcome, groups = time_and_event(y), self._split(X)[1]
        strata = None if groups is None else groups.to_numpy()
        return concordance(outcome["time"], outcome["event"], self.predict(X), strata=strata).value


class DiagnosticSignature(ClassifierMixin, _Signature):
    """A signature for two classes from samples x genes.

    Parameters
    ----------
    gene_sets, max_genes, cohort, scale, seed, parameters
        As for `PrognosticSignature`.

    Attributes
    ----------
    classes_ : array
    model_ : SignatureModel
        Its score is higher for `classes_[1]`.
    pathways_ : DataFrame
        Every pathway tested.

    Examples
    --------
    >>> import pathstrata as ps
    >>> cohort = ps.demo_cohort()
    >>> X, y = cohort.expression.T, cohort.clinical["lineage"]
    >>> signature = ps.DiagnosticSignature("hallmark", max_genes=20).fit(X[::2], y[::2])
    >>> bool(signature.score(X[1::2], y[1::2]) > 0.9)
    True
    """

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, member = np.unique(np.asarray(y), return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                f"y must hold two classes, not {listing(self.classes_)}. Pass `labels == value` to set "
                "one against the rest."
            )
        return self._fit(X, pd.DataFrame({"class": member}), BinarySpec(target=("class", "1")))

    def decision_function(self, X: Any) -> Floats:
        """The score: higher is more like `classes_[1]`."""
        return self._assess(X).score[:, 0]

    def predict_proba(self, X: Any) -> Floats:
        chance = self._assess(X, calls=True).risk[:, 0]
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> NDArray[Any]:
        """By the frozen cut-off, which weighs sensitivity and specificity alike, not by a chance of 0.5."""
        return np.asarray(self.classes_[(self._assess(X, calls=True).group == 1).astype(int)])
