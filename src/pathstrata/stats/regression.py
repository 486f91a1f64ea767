"""Small regressions within strata, with a normal prior of mean 0 on each coefficient, for any kind of outcome."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Ints
from pathstrata.stats.cox import PartialLikelihood
from pathstrata.stats.estimate import UNBOUNDED, Estimate
from pathstrata.stats.survival_data import SurvivalData

NO_PRIOR = 1e4  # as a prior SD: it only keeps a redundant or diverging coefficient finite
_MOST_ITERATIONS = 60

type _Likelihood = Callable[[Floats], tuple[float, Floats, Floats]]  # its log, samples x scores, and information


@dataclass(frozen=True, eq=False)
class Regression:
    """`log_likelihood` is without the prior. `robust` is the sandwich covariance, which presumes no model."""

    coefficients: Floats
    covariance: Floats
    log_likelihood: float
    robust: Floats

    def estimate(self, term: int) -> Estimate:
        return Estimate(float(self.coefficients[term]), float(np.sqrt(self.covariance[term, term])), UNBOUNDED)


def cox_regression(x: Floats, data: SurvivalData, prior_sd: Floats) -> Regression:
    x = x[data.order] - x.mean(axis=0)

    def likelihood(beta: Floats) -> tuple[float, Floats, Floats]:
        own = PartialLikelihood(data, x @ beta, efron=True)
        return own.value, own.score_residuals(x), own.information(x)

    return _maximised(likelihood, prior_sd, x.shape[1])


def logistic_regression(x: Floats, member: Floats, strata: Ints, prior_sd: Floats) -> Regression:
    design, prior = _with_intercepts(x, strata, prior_sd)

    def likelihood(beta: Floats) -> tuple[float, Floats, Floats]:
        chance = special.expit(odds := design @ beta)
        value = float(special.log_expit(odds * (2 * member - 1)).sum())
        return value, (member - chance)[:, None] * design, (design.T * chance * (1 - chance)) @ design

    return _maximised(likelihood, prior, x.shape[1])


def linear_regression(x: Floats, y: Floats, strata: Ints) -> Regression:
    """Without a prior, as the outcome has a unit. Its errors are robust (HC3), as its spread is seldom even."""
    design, terms = _with_intercepts(x, strata, np.ones(x.shape[1]))[0], slice(x.shape[1])
    solution = np.linalg.solve(design.T @ design + np.eye(design.shape[1]) / NO_PRIOR**2, design.T)
    residuals = y - design @ (beta := solution @ y)
    influence = solution[terms] * residuals / np.maximum(1 - np.sum(design * solution.T, axis=1), 1e-3)
    likelihood = float(-len(y) / 2 * np.log(max(float(residuals @ residuals), 1e-300)))
    return Regression(beta[terms], influence @ influence.T, likelihood, influence @ influence.T)


def _with_intercepts(x: Floats, strata: Ints, prior_sd: Floats) -> tuple[Floats, Floats]:
    intercepts = strata[:, None] == np.unique(strata)
    return np.column_stack([x - x.mean(axis=0), intercepts]), np.append(prior_sd, [NO_PRIOR] * intercepts.shape[1])


def _maximised(likelihood: _Likelihood, prior_sd: Floats, terms: int) -> Regression:
    """Newton's method with step halving. Only the first `terms` are kept."""
    precision, beta = prior_sd**-2.0, np.zeros(len(prior_sd))
    value, scores, information = likelihood(beta)
    for _ in range(_MOST_ITERATIONS):
        slope, height = scores.sum(axis=0) - precision * beta, value - precision @ beta**2 / 2
        step = np.linalg.solve(information + np.diag(precision), slope)
        if step @ slope < 1e-12:
            break
        for _ in range(30):
            trial = beta + step
            value, scores, information = likelihood(trial)
            if value - precision @ trial**2 / 2 >= height - 1e-11:
                break
            step /= 2
        beta = trial
    covariance = np.linalg.inv(information + np.diag(precision))[:terms]
    influence = covariance @ scores.T
    return Regression(beta[:terms], covariance[:, :terms], value, influence @ influence.T)
