"""What looks wrong in the data. `inspect` and every analysis run these same checks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, combinations
from typing import Literal

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.cells import as_labels
from pathstrata.data.cohort import Cohort, optional_column
from pathstrata.data.endpoint import endpoint_names, find_endpoint
from pathstrata.data.outcomes import Endpoint
from pathstrata.data.question import Question
from pathstrata.data.samples import is_normal_tissue, patient_ids, sexes
from pathstrata.errors import InputError, listing
from pathstrata.parallel import parallel_map
from pathstrata.preprocess.duplicates import twin_groups, twins_between
from pathstrata.preprocess.patients import shared_patients
from pathstrata.preprocess.quality import find_outliers, find_sex_mismatches
from pathstrata.stats.kaplan_meier import log_rank
from pathstrata.stats.p_values import chi_square_p

_CONFOUNDED_P = 0.001
_CONFOUNDED_SHARE = 0.25  # of the variance of the class that the cohort explains


@dataclass(frozen=True)
class Finding:
    """`serious` if it can change a conclusion, and so belongs beside it."""

    check: Literal["outlier", "duplicate", "sex_mismatch", "missing_values", "shared_samples", "confounding"]
    cohort: str
    samples: tuple[str, ...]
    text: str
    serious: bool


def check_cohorts(
    cohorts: Sequence[Cohort], question: Question | None = None, *, are_apart: bool = False
) -> list[Finding]:
    """Without a question, confounding is checked for each endpoint that is found, and for normal against tumour.

    Cohorts that `are_apart` have lost the samples that they shared already.
    """
    within = parallel_map(lambda cohort: list(_within(cohort)), cohorts)
    pairs = [] if are_apart else list(combinations(cohorts, 2))
    between = parallel_map(lambda pair: list(_between(pair[1], pair[0])), pairs)
    return [*chain(*within, *between), *_confounding(cohorts, question)]


def _within(cohort: Cohort) -> Iterator[Finding]:
    expression, name = cohort.expression, cohort.name

    def finding(
        check: Literal["outlier", "sex_mismatch", "missing_values"], flags: object, text: str
    ) -> Iterator[Finding]:
        if samples := sorted(cohort.samples[np.asarray(flags)]):
            serious = check == "sex_mismatch" or len(samples) > 0.05 * len(cohort.samples)
            yield Finding(
                check, name, tuple(samples), f"{name}: {_count(samples)} {text}: {listing(samples)}.", serious
            )

    yield from finding("outlier", find_outliers(expression), "far from the others (outliers; kept)")
    missing = np.isnan(expression.to_numpy()).mean(axis=0)
    yield from finding(
        "missing_values", missing > np.median(missing) + 0.3, "with many more missing values than the others"
    )
    sex = optional_column(cohort, "sex")
    if sex is not None and (mismatched := find_sex_mismatches(expression, sexes(sex))) is not None:
        yield from finding(
            "sex_mismatch", mismatched, "whose Y genes contradict the recorded sex, as after a mix-up of labels"
        )
    first = twin_groups(expression)
    groups = sorted(sorted(cohort.samples[first == number]) for number in np.flatnonzero(np.bincount(first) > 1))
    if groups:
        samples = tuple(sample for group in groups for sample in group)
        text = (
            f"{name}: {_count(samples)} are suspected duplicates: {listing(' = '.join(group) for group in groups)}. "
            "They are kept."
        )
        yield Finding(
            "duplicate", name, samples, text, patient_ids(cohort.clinical)[list(samples)].nunique() > len(groups)
        )


def _between(cohort: Cohort, earlier: Cohort) -> Iterator[Finding]:
    twins = twins_between(cohort.expression, earlier.expression)
    pairs = sorted(zip(cohort.samples[twins >= 0], earlier.samples[twins[twins >= 0]], strict=True))
    if pairs:
        text = (
            f"{cohort.name}: {_count(pairs)} suspected to be duplicates of samples in {earlier.name}: "
            f"{listing(f'{own} = {other}' for own, other in pairs)}."
        )
        yield Finding("duplicate", cohort.name, tuple(own for own, _ in pairs), text, serious=True)
    if shared := sorted(cohort.samples[shared_patients(cohort, earlier)]):
        text = f"{cohort.name}: {_count(shared)} from patients who are also in {earlier.name}: {listing(shared)}."
        yield Finding("shared_samples", cohort.name, tuple(shared), text, serious=True)


def _confounding(cohorts: Sequence[Cohort], question: Question | None) -> Iterator[Finding]:
    """Cohorts are compared, or else the parts of one cohort that was merged or has batches."""
    kind, groups = "cohort", np.array([cohort.name for cohort in cohorts for _ in cohort.samples], dtype=object)
    for name in ("batch", "cohort") if len(cohorts) == 1 else ():
        if (column := optional_column(cohorts[0], name)) is not None and 1 < as_labels(column).nunique() <= len(
            column
        ) / 5:
            kind, groups = name, as_labels(column).to_numpy()
    if pd.Series(groups).nunique() < 2:
        return
    tumour = np.concatenate([~is_normal_tissue(cohort.clinical) for cohort in cohorts])
    if question and question.target:
        problems = [
            _class_problem(str(question), np.concatenate([question.read(c)[0].positive for c in cohorts]), groups)
        ]
    else:
        names = question.survival if question else dict.fromkeys(name for c in cohorts for name in endpoint_names(c))
        event_value = question.event_value if question else None
        problems = [
            _survival_problem([_endpoint(c, name, event_value) for c in cohorts], groups, tumour) for name in names
        ]
        problems += [] if question else [_class_problem("normal tissue", 1.0 - tumour, groups)]
    for problem in filter(None, problems):
        text = (
            f"The outcome is confounded with {kind}: {problem}. A difference between outcomes can then be a batch "
            f"effect, and correcting for {kind} can remove a real one."
        )
        yield Finding("confounding", listing(cohort.name for cohort in cohorts), (), text, serious=True)


def _survival_problem(parts: list[Endpoint], groups: np.ndarray, tumour: np.ndarray) -> str | None:
    endpoint = Endpoint.pooled(parts)
    table = pd.DataFrame({"time": endpoint.time, "event": endpoint.event, "group": groups})[tumour].dropna()
    # Times in different units cannot be compared.
    if table["group"].nunique() < 2 or len({part.in_years for part in parts if part.events}) != 1:
        return None
    p_value = log_rank(table["time"].to_numpy(), table["event"].to_numpy(), table["group"].to_numpy()).p_value
    if not p_value < _CONFOUNDED_P:
        return None
    counts = listing(
        f"{events.sum():.0f} of {len(events)} in {name}" for name, events in table.groupby("group")["event"]
    )
    return f"{endpoint.name} differs between them (log-rank P = {p_value:.1g}; events: {counts})"


def _class_problem(name: str, positive: Floats, groups: np.ndarray) -> str | None:
    table = pd.DataFrame({"positive": positive, "group": groups}).dropna()
    by_group = table.groupby("group")["positive"]
    if table["positive"].nunique() < 2 or by_group.ngroups < 2:
        return None
    share = by_group.transform("mean").var() / table["positive"].var()  # Cramér's V, squared
    if share < _CONFOUNDED_SHARE or chi_square_p(share * len(table), by_group.ngroups - 1) >= _CONFOUNDED_P:
        return None
    return f"{name} is {listing(f'{flags.sum():.0f} of {len(flags)} in {group}' for group, flags in by_group)}"


def _endpoint(cohort: Cohort, name: str, event_value: object) -> Endpoint:
    with suppress(InputError):  # reported by whatever uses that endpoint
        if endpoint := find_endpoint(cohort, name, event_value):
            return endpoint
    return Endpoint.unknown(name, len(cohort.samples))


def _count(items: Sequence[object]) -> str:
    return f"{len(items):,} sample{'s' * (len(items) != 1)}"
