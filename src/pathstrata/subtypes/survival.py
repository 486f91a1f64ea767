"""Survival between subtypes, alone and beside covariates, and a small Cox model of the signature pathways' genes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.endpoints import Endpoint
from pathstrata.parallel import distribute
from pathstrata.parameters import SubtypeParameters
from pathstrata.stats.accuracy import concordance
from pathstrata.stats.cox import CoxFit, fit_cox, plain_fit
from pathstrata.stats.cox_screen import cox_screen
from pathstrata.stats.estimate import chi_square_p
from pathstrata.stats.kaplan_meier import SurvivalByGroup, survival_by_group
from pathstrata.stats.sampling import balanced_folds
from pathstrata.stats.splines import with_curves
from pathstrata.stats.stepwise import StepwiseFit, stepwise_cox
from pathstrata.stats.survival_data import SurvivalData

COMPACT_FOLDS = 5
_MOST_FOR_ALL_REPEATS = 500  # patients; with more, one round of folds differs less from the next


@dataclass(frozen=True, eq=False)
class GroupSurvival:
    """`cox` has the groups against the first, as its `terms`, then any covariates.

    `cox_p` is the likelihood-ratio test of the groups, corrected for the number of the covariates' terms.
    """

    endpoint: Endpoint
    by_subtype: SurvivalByGroup
    cox: CoxFit | None = None
    terms: tuple[str, ...] = ()
    cox_p: float = np.nan
    covariate_terms: tuple[str, ...] = ()  # for the methods text

    @property
    def events(self) -> int:
        """Among the samples that are in a group."""
        return int(self.by_subtype.curves["events"].sum())

    @property
    def proportional_hazards_p(self) -> float:
        """The lowest of any term of the Cox model."""
        return float(self.cox.proportional_hazards()["p_value"].min()) if self.cox else np.nan


@dataclass(frozen=True, eq=False)
class CompactModel:
    """`screen` has each gene's own Cox model and whether it is a `candidate`; `stepwise` chose among those.

    `apparent_c` is the C-index on the patients it was fitted to, and `corrected_c` that on held-out patients, in
    so many `repeats` of cross-validation.
    """

    screen: pd.DataFrame
    stepwise: StepwiseFit
    apparent_c: float
    corrected_c: float
    repeats: int


@dataclass(frozen=True, eq=False, kw_only=True)
class SubtypeSurvival(GroupSurvival):
    """In the cohorts where the subtypes were found."""

    by_label: SurvivalByGroup | None
    horizon: float
    compact_model: CompactModel

    @property
    def curves(self) -> dict[str, SurvivalByGroup]:
        """By `subtype` and by `label`, where there is anything to draw."""
        both = {"subtype": self.by_subtype, "label": self.by_label}
        return {by: groups for by, groups in both.items() if groups and len(groups.curves)}

    @property
    def rates(self) -> pd.DataFrame:
        """The share of each group without the event at the horizon. `by` says which of the `curves` it is in."""
        rates = [groups.at(self.horizon).assign(by=by) for by, groups in self.curves.items()]
        return pd.concat(rates).astype({"group": str}).set_index("by")


def group_survival(
    endpoint: Endpoint,
    groups: Ints,
    strata: Ints,
    covariates: pd.DataFrame,
    labels: Sequence[Any],
    noun: str = "subtype",
) -> GroupSurvival:
    """`groups` are positions in `labels`, with -1 for a sample in none."""
    curves = survival_by_group(
        endpoint.time, endpoint.event, pd.Categorical.from_codes(groups, pd.Index(list(labels))), strata
    )
    present = np.unique(groups[(groups >= 0) & ~np.isnan(endpoint.time) & covariates.notna().all(axis=1).to_numpy()])
    terms = pd.DataFrame(
        {f"{noun} {labels[g]} vs {labels[present[0]]}": np.where(groups >= 0, groups == g, np.nan) for g in present[1:]}
    )
    if len(present) < 2 or not (fit := cox_beside(terms, endpoint, strata, covariates)):
        return GroupSurvival(endpoint, curves)
    return GroupSurvival(endpoint, curves, fit.full, tuple(terms.columns), fit.p_value, fit.covariate_terms)


class Beside(NamedTuple):
    full: CoxFit
    p_value: float
    covariate_terms: tuple[str, ...]


def cox_beside(terms: pd.DataFrame, endpoint: Endpoint, strata: Ints, covariates: pd.DataFrame) -> Beside | None:
    """The terms beside the covariates, in the complete cases, and their likelihood-ratio test. None without events."""
    used = ~np.isnan(endpoint.time) & covariates.notna().all(axis=1).to_numpy() & terms.notna().all(axis=1).to_numpy()
    if not (known := endpoint.take(used)).events:
        return None
    data = SurvivalData.sort(known.time, known.event, strata[used])

    def residuals(x: Floats) -> Floats:
        return plain_fit(x[data.order], data)[1].martingale_residuals()[np.argsort(data.order), None]

    curved = with_curves(covariates[used], known.events, residuals, terms[used].to_numpy())
    full, reduced = (
        fit_cox(design, known.time, known.event, strata=strata[used])
        for design in (pd.concat([terms[used], curved], axis=1), curved)
    )
    degrees = int(np.sum(full.table["note"] != "redundant") - np.sum(reduced.table["note"] != "redundant"))
    # Beside many terms and few events the ratio runs high: at 7 terms in 50 patients, a test at 5% would reject 8%.
    shrinkage = 1 - np.sum(reduced.table["note"] != "redundant") / known.events
    p_value = chi_square_p(2 * (full.log_likelihood - reduced.log_likelihood) * shrinkage, degrees)
    return Beside(full, p_value, tuple(curved.columns))


def fit_compact_model(
    values: pd.DataFrame,
    endpoint: Endpoint,
    patients: pd.Index,
    strata: Ints,
    parameters: SubtypeParameters,
    rng: np.random.Generator,
) -> CompactModel:
    """`values` is genes x samples, complete, in the order of the endpoint.

    The optimism is taken out by cross-validation, with the screen and the search repeated in every fold. A bootstrap
    would judge each model partly on its own patients, which leaves much of it in when genes are many.
    """
    screen, stepwise = _select(values, endpoint, strata, parameters)
    apparent = concordance(endpoint.time, endpoint.event, _risk(values, stepwise), strata=strata).value

    def held_out_c(held: Bools) -> float:
        _, model = _select(values.loc[:, ~held], endpoint.take(~held), strata[~held], parameters)
        risk = _risk(values.loc[:, held], model)
        return concordance(endpoint.time[held], endpoint.event[held], risk, strata=strata[held]).value

    # Whole patients are dealt out, balanced by outcome and stratum.
    _, first, patient = np.unique(pd.factorize(patients)[0], return_index=True, return_inverse=True)
    folds, possible = [], np.nansum(endpoint.event[first]) >= COMPACT_FOLDS and len(values)
    repeats = math.ceil(parameters.compact_repeats * min(_MOST_FOR_ALL_REPEATS / len(first), 1)) if possible else 0
    for _ in range(repeats):
        dealt = balanced_folds(np.array([strata[first], endpoint.event[first]]), COMPACT_FOLDS, rng)
        folds += [dealt[patient] == fold for fold in range(COMPACT_FOLDS)]
    held_out = pd.Series(distribute(held_out_c, folds, "Cross-validating the compact model"), dtype=float)
    return CompactModel(screen, stepwise, apparent, float(held_out.mean()), repeats)


def _select(
    values: pd.DataFrame, endpoint: Endpoint, strata: Ints, parameters: SubtypeParameters
) -> tuple[pd.DataFrame, StepwiseFit]:
    screen = cox_screen(values, endpoint.time, endpoint.event, strata=strata).sort_values("p_wald", kind="stable")
    screen["candidate"] = screen["p_wald"] < parameters.screen_p
    stepwise = stepwise_cox(
        values.loc[screen.index[screen["candidate"]]].T,
        endpoint.time,
        endpoint.event,
        entry=parameters.entry_p,
        removal=parameters.removal_p,
        strata=strata,
    )
    return screen, stepwise


def _risk(values: pd.DataFrame, model: StepwiseFit) -> Floats:
    coefficients = model.fit.table["coef"].dropna()
    return np.asarray(coefficients.to_numpy() @ values.loc[coefficients.index].to_numpy())
