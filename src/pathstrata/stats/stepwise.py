"""Stepwise selection of a Cox model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Column, Floats
from pathstrata.stats.cox import CoxFit, complete_cases, fit_sorted, standardise
from pathstrata.stats.p_values import normal_p
from pathstrata.stats.partial_likelihood import PartialLikelihood
from pathstrata.stats.survival_data import SurvivalData, Ties, is_efron

EVENTS_PER_TERM = 5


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
    """Choose among the columns of a samples x candidates table, starting from none.

    The best candidate enters while its score test has P < `entry`; after each entry, terms leave while the
    worst Wald P exceeds `removal`. A candidate that makes the fit diverge is skipped. The model has at most
    `max_terms`, by default one per five events. Its P values do not account for the search.
    """
    values, data = complete_cases(candidates, time, event, strata)
    efron = is_efron(ties)
    names = candidates.columns
    x, _ = standardise(values)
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
        strength = _entry_z(x, terms, data, predictor, efron)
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


def _entry_z(x: Floats, terms: list[int], data: SurvivalData, predictor: Floats, efron: bool) -> Floats:
    """|z| of the score test for adding each column to the fitted terms."""
    likelihood = PartialLikelihood(data, predictor, efron)
    cross = likelihood.information(x[:, terms], x)
    explained = np.sum(cross * np.linalg.solve(cross[:, terms], cross), axis=0)
    variance = likelihood.information_diagonal(x) - explained
    return np.asarray(
        np.abs(likelihood.residuals(x).sum(axis=0)) / np.sqrt(np.where(variance > 1e-8, variance, np.inf))
    )
