"""Stepwise selection of a Cox model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats
from pathstrata.stats.cox import CoxFit, PartialLikelihood, complete_cases, fit_sorted, standardise_columns
from pathstrata.stats.estimate import normal_p
from pathstrata.stats.survival_data import SurvivalData, Ties, is_efron

EVENTS_PER_TERM = 5
_VALUES_PER_BLOCK = 2**16


@dataclass(frozen=True, eq=False)
class StepwiseFit:
    """The final model, the `steps` to it (`action`, `term`, `p_value`), and whether its size cap stopped it."""

    fit: CoxFit
    steps: pd.DataFrame
    capped: bool


def stepwise_cox(
    candidates: pd.DataFrame,
    time: Column,
    event: Column,
    *,
    entry: float = 0.05,
    removal: float = 0.05,
    max_terms: int | None = None,
    strata: "Column | None" = None,
    ties: Ties = "efron",
) -> StepwiseFit:
    """Choose the terms of a Cox model step by step, starting from none.

    A candidate that makes the fit diverge is skipped. The P values of the final model do not account for the search.

    Parameters
    ----------
    candidates : DataFrame
        Samples x candidates, all numbers. Rows with a missing value are left out.
    time, event : Series or array
        Each sample's follow-up, and 1 for an event or 0 for censoring.
    entry : float, default 0.05
        The best candidate enters while its score test has a P below this.
    removal : float, default 0.05
        After each entry, terms leave while the worst Wald P exceeds this.
    max_terms : int, optional
        By default one per five events.
    strata : Series or array, optional
        Groups of samples, each with a baseline hazard of its own.
    ties : {"efron", "breslow"}, default "efron"
        How events at the same time are handled.

    Returns
    -------
    StepwiseFit
        The final model as `fit`, like that of `fit_cox`; the `steps` to it, with `action`, `term` and `p_value`; and
        whether `max_terms` stopped the search, as `capped`.

    Examples
    --------
    >>> import pathstrata as ps
    >>> import pandas as pd
    >>> genes = pd.DataFrame({"A": [9, 7, 8, 5, 6, 3, 4, 1, 2, 0], "B": [1, 0, 0, 1, 1, 0, 1, 0, 0, 1]})
    >>> found = ps.stepwise_cox(genes, time=[1, 2, 3, 4, 5, 6, 7, 8, 9, 10], event=[1] * 10)
    >>> found.steps[["action", "term"]].to_numpy().tolist()
    [['entered', 'A']]
    """
    values, data = complete_cases(candidates, time, event, strata)
    efron = is_efron(ties)
    names = candidates.columns
    # Blocks of candidates that stay in cache, as every step goes through them all.
    width = max(_VALUES_PER_BLOCK // len(values), 16)
    blocks = [np.asfortranarray(standardise_columns(values[:, n : n + width])[0]) for n in range(0, len(names), width)]
    cap = max(1, int(data.event.sum()) // EVENTS_PER_TERM) if max_terms is None else max_terms

    def fit_of(terms: list[int]) -> CoxFit:
        return fit_sorted(values[:, terms], names[terms], data, efron)

    terms: list[int] = []
    skipped: list[int] = []
    steps: list[tuple[str, object, float]] = []
    visited: set[frozenset[int]] = set()
    fit, capped = fit_of(terms), False
    while len(names) and frozenset(terms) not in visited:
        predictor = values[:, terms] @ fit.table["coef"].to_numpy()
        strength = _entry_z(
            blocks, standardise_columns(values[:, terms])[0], data, PartialLikelihood(data, predictor, efron)
        )
        strength[terms + skipped] = 0
        best = int(np.argmax(strength))
        p_value = float(normal_p(strength[best]))
        if not p_value < entry:
            break
        if len(terms) >= cap:
            capped = True
            break
        larger = fit_of([*terms, best])
        if larger.table["coef"].isna().any():
            skipped.append(best)
            steps.append(("skipped: diverged", names[best], p_value))
            continue
        visited.add(frozenset(terms))
        terms, fit = [*terms, best], larger
        steps.append(("entered", names[best], p_value))
        while terms and fit.table["p_value"].max() > removal:
            worst = int(fit.table["p_value"].argmax())
            steps.append(("removed", names[terms.pop(worst)], fit.table["p_value"].max()))
            fit = fit_of(terms)
    return StepwiseFit(fit, pd.DataFrame(steps, columns=["action", "term", "p_value"]), capped)


def _entry_z(blocks: list[Floats], terms: Floats, data: SurvivalData, likelihood: PartialLikelihood) -> Floats:
    """|z| of the score test for adding each column of the blocks to the fitted terms."""
    martingale = likelihood.martingale_residuals()
    expected = data.event - martingale
    weighted, term_means = terms.T * expected, likelihood.means(terms)
    covariance = np.linalg.inv(weighted @ terms - term_means.T @ term_means)

    def z(x: Floats) -> Floats:
        means = likelihood.means(x)
        cross = weighted @ x - term_means.T @ means
        variance = expected @ x**2 - np.einsum("ec,ec->c", means, means) - np.sum(cross * (covariance @ cross), axis=0)
        return np.asarray(np.abs(martingale @ x) / np.sqrt(np.where(variance > 1e-8, variance, np.inf)))

    return np.concatenate([z(x) for x in blocks])
