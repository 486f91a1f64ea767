"""Small models that must be fitted in the cohort that judges them: each is fitted without the samples it scores."""

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Ints
from pathstrata.data.endpoints import Endpoint
from pathstrata.outcomes.base import Outcome
from pathstrata.signatures.calibrating import baseline_survival, learn_slope
from pathstrata.stats.cox import standardise
from pathstrata.stats.estimate import Estimate
from pathstrata.stats.logistic import fit_logistic
from pathstrata.stats.resampling import balanced_folds

_FOLDS = 5


def gain_over_covariates(score: Floats, terms: Floats, outcome: Outcome, seed: int) -> tuple[Estimate, Estimate]:
    """The C-index or AUC of a model of the covariates alone, and what adding the score gains."""
    fold, x = _folds(outcome, seed), standardise(np.column_stack([terms, score]))[0]
    alone, both = np.empty((2, len(score)))
    for number in np.unique(fold):
        held, known = fold == number, outcome.take(fold != number)
        alone[held] = x[held, :-1] @ known.coefficients(x[~held, :-1])
        coefficients = known.coefficients(x[~held])
        # The sign of a score is never refitted, so one that points the wrong way is left out.
        both[held] = x[held] @ coefficients if coefficients[-1] > 0 else alone[held]
    clinical = outcome.discrimination(alone, fold)
    return clinical, outcome.discrimination(both, fold).minus(clinical)


def refitted_risk(score: Floats, outcome: Outcome, horizon: float, seed: int) -> Floats:
    """An absolute risk for a score in SDs that came without one."""
    fold, risk = _folds(outcome, seed), np.empty(len(score))
    for number in np.unique(fold):
        held, known = fold == number, outcome.take(fold != number)
        slope = learn_slope(score[~held], known)
        if isinstance(known, Endpoint):
            baseline = baseline_survival(slope * score[~held], known, np.minimum([horizon], known.time.max()))
            risk[held] = 1 - baseline ** np.exp(slope * score[held])
        else:
            intercept = fit_logistic(score[~held, None] * (slope > 0), known.positive)[0]
            risk[held] = special.expit(intercept + slope * score[held])
    return risk


def _folds(outcome: Outcome, seed: int) -> Ints:
    return balanced_folds(outcome.positive, min(_FOLDS, max(outcome.events, 2)), np.random.default_rng(seed))
