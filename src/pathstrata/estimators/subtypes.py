"""The default subtyping as a scikit-learn clusterer."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pathstrata.arrays import Floats, Ints, Matrix
from pathstrata.parallel import use_jobs
from pathstrata.parameters import SubtypeParameters
from pathstrata.subtypes.feature_matrix import feature_matrix
from pathstrata.subtypes.k_selection import Verdict, partition_samples, select_k
from pathstrata.subtypes.model import Assignment
from pathstrata.subtypes.profiles import FEWEST_SAMPLES, check_size, tells_sex
from pathstrata.subtypes.training import build_model


class SubtypeClusterer(ClusterMixin, BaseEstimator):
    """Find subtypes by k-means, as `find_subtypes` does by default, and assign new samples measured in the same way.

    It looks for no programs, and so takes none out.

    Parameters
    ----------
    n_clusters : int, optional
        The number of subtypes. By default it is tested for, and may be 1.
    max_k : int, default 20
        The most subtypes that are tested for.
    top_percent : float, default 10
        The percentage of genes, those with the largest variance, that are clustered. They are at least 50.
    abstain : bool, default True
        Whether `predict` gives -1 to an unclassified sample, rather than its nearest subtype.
    random_state : int, default 0
        The seed of every random draw.
    n_jobs : int, optional
        The most cores to use. By default all.

    Attributes
    ----------
    labels_ : ndarray of int
        Each training sample's subtype, from 0, largest first.
    n_clusters_ : int
        The number of subtypes.
    verdict_ : {"distinct", "overlapping", "none"} or None
        What kind of subtypes they are. None if `n_clusters` was given.
    outliers_ : ndarray of bool
        The samples that took no part in the clustering, and then joined the nearest subtype.
    evidence_ : DataFrame or None
        The tests for each k. None if `n_clusters` was given.
    model_ : SubtypeModel
        It can be saved, and numbers the subtypes from 1.

    Examples
    --------
    >>> import pathstrata as ps
    >>> samples = ps.demo_cohort().expression.T
    >>> clusterer = ps.SubtypeClusterer(n_clusters=2).fit(samples[::2])
    >>> clusterer.predict(samples[1::2])[[0, -1]].tolist()
    [0, 1]
    """

    evidence_: pd.DataFrame | None
    verdict_: Verdict | None

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        max_k: int = 20,
        top_percent: float = 10,
        abstain: bool = True,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_k = max_k
        self.top_percent = top_percent
        self.abstain = abstain
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Matrix, y: Any = None) -> Self:
        """Cluster the samples.

        Parameters
        ----------
        X : DataFrame or array
            Samples x genes of log expression, with 6 or more samples and no missing value. Genes whose names show that
            they tell the sexes apart are left out.
        y : None
            Ignored.

        Returns
        -------
        SubtypeClusterer
            Itself, fitted.
        """
        values = validate_data(self, X, dtype=np.float64, ensure_min_samples=FEWEST_SAMPLES).T
        check_size(values.shape[1], self.n_clusters)
        genes = pd.Index(getattr(self, "feature_names_in_", [f"x{column}" for column in range(len(values))]))
        order = genes.argsort()  # so that the order of the columns breaks no tie
        order = order[~tells_sex(genes)[order]]
        parameters = SubtypeParameters.resolve(max_k=self.max_k, top_percent=self.top_percent, seed=self.random_state)
        with use_jobs(None if self.n_jobs == -1 else self.n_jobs):
            matrix = feature_matrix(values[order], parameters)
            if (k := self.n_clusters) is None:
                found = select_k(matrix, parameters)
                k, partitions, self.evidence_ = found.found_k, found.partitions, found.evidence
                self.verdict_ = found.verdict(k)
            else:
                partitions, self.evidence_, self.verdict_ = partition_samples(matrix, [k], parameters.seed), None, None
        self.labels_ = partitions[k] if k > 1 else np.zeros(values.shape[1], np.intp)
        self.outliers_ = ~matrix.core
        self._columns = order[matrix.features]
        training = pd.DataFrame(values[self._columns][:, matrix.core], genes[self._columns])
        weights, offsets = matrix.weights[matrix.features], np.zeros((len(training), 1))
        self.model_ = build_model(training, offsets, weights, self.labels_[matrix.core], matrix, verdict=self.verdict_)
        self.n_clusters_ = self.model_.k
        return self

    def predict(self, X: Matrix) -> Ints:
        """Assign each sample by itself to the subtype with the nearest centroid.

        Parameters
        ----------
        X : DataFrame or array
            Samples x the genes that were given to `fit`, measured in the same way.

        Returns
        -------
        ndarray of int
            The subtype, from 0. With `abstain`, -1 for a sample between subtypes or unlike them all.
        """
        found = self._assign(X)
        return found.subtypes if self.abstain else found.nearest

    def predict_proba(self, X: Matrix) -> Floats:
        """Give the probability of each subtype, if they are equally common and Gaussian.

        Parameters
        ----------
        X : DataFrame or array
            Samples x the genes that were given to `fit`, measured in the same way.

        Returns
        -------
        ndarray
            Samples x subtypes.
        """
        return self._assign(X).probabilities

    def _assign(self, samples: Matrix) -> Assignment:
        check_is_fitted(self)
        values = validate_data(self, samples, dtype=np.float64, reset=False).T[self._columns]
        if self.n_clusters_ > 1:
            return self.model_.assign(self.model_.as_in_training(values))
        count = values.shape[1]
        return Assignment(
            np.ones((count, 1)), np.zeros(count, np.intp), np.full(count, np.nan), pd.Series([""] * count)
        )
