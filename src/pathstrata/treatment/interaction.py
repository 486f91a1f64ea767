"""The test that a treatment's effect differs with a marker, and that effect within each of its groups."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, rows_with_gaps
from pathstrata.dataset.columns import handling
from pathstrata.dataset.covariates import Covariates
from pathstrata.dataset.dataset import Dataset
from pathstrata.outcomes.base import Outcome
from pathstrata.stats.estimate import NOT_ESTIMABLE, Estimate, chi_square_p
from pathstrata.stats.regression import NO_PRIOR
from pathstrata.stats.splines import with_curves
from pathstrata.treatment.arms import FEWEST_IN_ARM, read_arms, why_apart

_FEWEST_EVENTS = 3  # in an arm
_DIVERGED = 50  # a standard error


@dataclass(frozen=True, eq=False)
class Treatment:
    """`left_out` has each cohort that could not take part, and why. If none could, there is only `why_unanswered`.

    `effects` has a row per group and arm, against the reference arm. `per_sd` has, for a score, how much each arm's
    effect changes with one SD of it. `patients` has the `arm` and `group` of each sample of the `outcome`.
    """

    column: str
    marker: str  # in words
    outcome: Outcome
    left_out: Mapping[str, str]
    why_unanswered: str = ""
    cohorts: tuple[str, ...] = ()
    adjust: tuple[str, ...] = ()
    interaction_p: float | None = None
    per_sd: Mapping[str, Estimate] = field(default_factory=dict)
    effects: pd.DataFrame = field(default_factory=pd.DataFrame)
    patients: pd.DataFrame = field(default_factory=pd.DataFrame)

    def shown(self, estimate: Estimate) -> list[float]:
        """With its limits; a ratio, and not its log."""
        return _limits(estimate, self.outcome)


def analyse_treatment(
    dataset: Dataset, column: str, marker: str, values: "pd.Series[Any]", adjust: Sequence[str], stratify: str | None
) -> Treatment:
    """`dataset` is not yet split into strata. `values` are by cohort and sample: scores, or categories of subtypes."""
    whole = dataset
    # Arms must share their strata to be compared.
    treatments = {
        str(name) for c in dataset.cohorts for name, own in c.clinical.items() if handling(own) == "treatment"
    }
    treatments |= {str(own.name) for c in dataset.cohorts if (own := c.find_column(column)) is not None}
    adjust = tuple(name for name in adjust if name.casefold() != column.casefold())
    stratify = None if stratify and stratify.casefold() == column.casefold() else stratify
    dataset = dataset.stratified(stratify, [*adjust, *treatments])

    every = pd.Series(read_arms(whole.cohorts, column), _samples(whole))
    arms, values = every.reindex(_samples(dataset)), values.reindex(_samples(dataset))
    covariates, sources = Covariates.read(dataset.cohorts, adjust, dataset.sources), arms.index.get_level_values(0)
    left_out = {}
    for cohort in whole.cohorts:
        lacking = covariates.lacked_by(dataset.cohorts[dataset.sources.index(cohort.name)])
        if values[cohort.name].notna().any() and (why := why_apart(cohort, _codes(every[cohort.name])) or lacking):
            left_out[cohort.name] = why
    terms = covariates.pooled(dataset.cohorts) if adjust else pd.DataFrame(index=range(len(arms)))
    rows = np.array(arms.notna() & values.notna() & ~sources.isin(list(left_out)))
    rows &= dataset.outcomes[0].known & ~rows_with_gaps(terms.to_numpy(float))
    rows &= _in_large_arms(_codes(arms), rows, dataset.outcomes[0])
    outcome = dataset.outcomes[0].take(rows)
    found = Treatment(column, marker, outcome, left_out, adjust=adjust)
    if not rows.any() and left_out:
        return replace(found, why_unanswered="; ".join(f"{name} {why}" for name, why in left_out.items()))
    if conflict := outcome.unit_conflict(list(sources[rows])):
        return replace(found, why_unanswered=f"the cohorts seem to differ in their unit. {conflict}".rstrip("."))
    arms, strata = arms[rows].cat.remove_unused_categories(), dataset.cohort_of[rows]
    if arms.groupby(strata).nunique().to_numpy().max(initial=0) < 2:
        least = f"{FEWEST_IN_ARM} patients and {outcome.information(_FEWEST_EVENTS)}"
        return replace(found, why_unanswered=f"no cohort or stratum has two arms, each with {least}")

    models = _Models(outcome, with_curves(terms[rows], outcome.events).to_numpy(float), arms, strata)
    if isinstance(values.dtype, pd.CategoricalDtype):
        groups = values[rows].cat.remove_unused_categories()
        p_value, _ = models.interaction(_indicators(groups), np.empty((len(groups), 0)))
    else:
        by_cohort = values[rows].groupby(level=0)
        score = (
            ((values[rows] - by_cohort.transform("mean")) / by_cohort.transform("std")).fillna(0).to_numpy()[:, None]
        )
        is_high = values[rows] > by_cohort.transform("median")
        groups = pd.Series(pd.Categorical.from_codes(is_high.astype(int), pd.Index(["low", "high"])), arms.index)
        # If doctors treat the high-scoring patients, any bend in the score's own effect would pass for an interaction.
        p_value, changes = models.interaction(score, score**2)
        found = replace(found, per_sd=dict(zip(arms.cat.categories[1:], changes, strict=True)))
    if np.isnan(p_value):
        return replace(found, why_unanswered=f"the arms have no patients who are alike in {marker}")
    return replace(
        found,
        cohorts=tuple(sources[rows].unique()),
        interaction_p=p_value,
        effects=pd.DataFrame(models.effects(groups)),
        patients=pd.DataFrame({"arm": arms, "group": groups, "stratum": strata}),
    )


@dataclass(frozen=True, eq=False)
class _Models:
    outcome: Outcome
    covariates: Floats
    arms: "pd.Series[Any]"
    strata: Ints

    def interaction(self, marker: Floats, further: Floats) -> tuple[float, list[Estimate]]:
        """The P of the products of marker and arm, and their coefficients.

        Both are centred within strata, so that a difference between cohorts cannot pass for an interaction.
        """
        arms, marker = self._centred(_indicators(self.arms)), self._centred(marker)
        products = np.column_stack([arm * own for arm in arms.T for own in marker.T] or [np.zeros(len(arms))])
        main = np.column_stack([self.covariates, arms, marker, further])
        both = np.column_stack([main, products])
        ranks = [np.linalg.matrix_rank(self._centred(_scaled(x)), 1e-6) for x in (main, both)]
        without, full = (self.outcome.regression(x, self.strata, np.full(x.shape[1], NO_PRIOR)) for x in (main, both))
        # The likelihood ratio fails where the arms differ in spread or in time course, and Wald's test in few events.
        own = slice(main.shape[1], None)
        wald = float(full.coefficients[own] @ np.linalg.pinv(full.robust[own, own]) @ full.coefficients[own])
        p_value = chi_square_p(min(2 * (full.log_likelihood - without.log_likelihood), wald), int(ranks[1] - ranks[0]))
        return p_value, [_finite(full.estimate(term), self.outcome) for term in range(main.shape[1], both.shape[1])]

    def effects(self, groups: "pd.Series[Any]") -> Iterator[dict[str, Any]]:
        reference, *others = self.arms.cat.categories
        key = self.outcome.COEFFICIENT.key
        for group in groups.cat.categories:
            for arm in others:
                rows = ((groups == group) & self.arms.isin([arm, reference])).to_numpy()
                rows = rows & (self.arms.where(rows).groupby(self.strata).transform("nunique") == 2).to_numpy()
                treated, outcome = (self.arms[rows] == arm).to_numpy(), self.outcome.take(rows)
                estimate = NOT_ESTIMABLE
                if outcome.events and 0 < treated.mean() < 1:
                    x = np.column_stack([treated, self.covariates[rows]])
                    fit = outcome.regression(x, self.strata[rows], np.full(x.shape[1], NO_PRIOR))
                    estimate = _finite(fit.estimate(0), outcome)
                yield {
                    "group": group,
                    "arm": arm,
                    "reference": reference,
                    **outcome.take(treated).counts(),
                    **{f"reference_{name}": number for name, number in outcome.take(~treated).counts().items()},
                    **dict(zip((key, "lower", "upper"), _limits(estimate, outcome), strict=True)),
                    "p_value": estimate.p_value,
                }

    def _centred(self, x: Floats) -> Floats:
        return np.asarray(x - pd.DataFrame(x).groupby(self.strata).transform("mean").to_numpy())


def _samples(dataset: Dataset) -> pd.MultiIndex:
    samples = [sample for cohort in dataset.cohorts for sample in cohort.samples]
    return pd.MultiIndex.from_arrays(
        [np.array(dataset.sources, object)[dataset.cohort_of], samples], names=["cohort", "sample"]
    )


def _codes(categories: "pd.Series[Any]") -> Ints:
    return np.asarray(categories.cat.codes, np.intp)


def _indicators(categories: "pd.Series[Any]") -> Floats:
    """Of all but the first."""
    return np.eye(len(categories.cat.categories))[_codes(categories)][:, 1:]


def _scaled(x: Floats) -> Floats:
    return np.asarray(x / np.maximum(np.abs(x).max(axis=0), 1e-9))


def _in_large_arms(arms: Ints, rows: Bools, outcome: Outcome) -> Bools:
    members = {arm: rows & (arms == arm) for arm in np.unique(arms[rows])}
    large = [
        arm for arm, own in members.items() if own.sum() >= FEWEST_IN_ARM and outcome.take(own).events >= _FEWEST_EVENTS
    ]
    return np.isin(arms, large)


def _finite(estimate: Estimate, outcome: Outcome) -> Estimate:
    """A ratio has no estimate where one side has no event."""
    return NOT_ESTIMABLE if outcome.COEFFICIENT.chance == 1 and not estimate.se < _DIVERGED else estimate


def _limits(estimate: Estimate, outcome: Outcome) -> list[float]:
    values = [estimate.value, estimate.lower, estimate.upper]
    return np.exp(values).tolist() if outcome.COEFFICIENT.chance == 1 else values
