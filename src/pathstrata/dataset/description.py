"""Who was studied: the flow of samples, and the patients' characteristics by cohort."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, commonest_first, parse_numbers
from pathstrata.data.cohort import Cohort, optional_column
from pathstrata.data.samples import sexes
from pathstrata.dataset.quality import Finding
from pathstrata.notes import Note
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.parallel import map_blocks
from pathstrata.wording import reasons_text

type Row = dict[str, Any]

USUAL_COLUMNS = ("age", "sex", "stage", "grade", "histology")
MOST_LEVELS = 8
_COLUMNS = ["cohort", "characteristic", "level", "samples", "share", "median", "first_quartile", "third_quartile"]


@dataclass(frozen=True, eq=False)
class DataDescription:
    """The samples of an analysis, as its report describes them. `sources` names the cohort that each was split from."""

    cohorts: Sequence[Cohort]
    sources: Sequence[str]
    exclusions: pd.DataFrame  # cohort, sample, reason
    findings: Sequence[Finding]
    flow: pd.DataFrame
    characteristics: pd.DataFrame
    has_gaps: bool  # whether any expression value is missing

    @property
    def notes(self) -> list[Note]:
        """The samples left out, what the checks found, and what reading did."""
        reasons = reasons_text(self.exclusions["reason"])
        return [
            *([Note("samples_left_out", f"Samples left out: {reasons}.", "serious")] if reasons else []),
            *(finding.note for finding in self.findings),
            *(
                note.about(source)
                for cohort, source in zip(self.cohorts, self.sources, strict=True)
                for note in cohort.notes
            ),
        ]


def describe_data(
    cohorts: Sequence[Cohort],
    exclusions: pd.DataFrame,
    findings: Sequence[Finding],
    outcome_spec: OutcomeSpec | None = None,
    columns: Sequence[str] = (),
    sources: Sequence[str] = (),
    roles: Mapping[str, str] | None = None,
) -> DataDescription:
    """`columns` are the clinical ones that the analysis used. `roles` goes by source."""
    sources = sources or [cohort.name for cohort in cohorts]
    flow, table = (
        sample_flow(cohorts, sources, exclusions, roles or {}),
        characteristics(cohorts, outcome_spec, columns),
    )
    return DataDescription(cohorts, sources, exclusions, findings, flow, table, any(map(_has_gaps, cohorts)))


def _has_gaps(cohort: Cohort) -> bool:
    shape = len(cohort.symbols), len(cohort.samples)
    return any(map_blocks(lambda rows: np.isnan(cohort.feature_rows(rows)).any(), *shape))


def sample_flow(
    cohorts: Sequence[Cohort], sources: Sequence[str], exclusions: pd.DataFrame, roles: Mapping[str, str]
) -> pd.DataFrame:
    """Per cohort as it was given, the `samples` `left_out` for each reason, then those analysed (no reason)."""
    rows = []
    for source in dict.fromkeys(sources):
        parts = [cohort for cohort, name in zip(cohorts, sources, strict=True) if name == source]
        screened = exclusions.loc[exclusions["cohort"] == source, "reason"].value_counts().sort_index()
        counts = [*parts[0].left_out, *screened.items()]
        rows += [(source, roles.get(source, ""), reason, count) for reason, count in counts if count]
        rows.append((source, roles.get(source, ""), "", sum(len(part.samples) for part in parts)))
    return pd.DataFrame(rows, columns=["cohort", "role", "left_out", "samples"])


def characteristics(
    cohorts: Sequence[Cohort], outcome_spec: OutcomeSpec | None, columns: Sequence[str]
) -> pd.DataFrame:
    """The usual clinical columns, the given ones, and the outcome.

    A category has its `samples` and their `share` of the cohort. A number has quartiles, and follow-up a median.
    """
    wanted = usual_columns(cohorts, [*columns, *(outcome_spec.columns if outcome_spec else ())])
    rows = [{"characteristic": name, **row} for name, found in wanted.items() for row in _described(name, found)]
    for parts in zip(*map(outcome_spec.read, cohorts), strict=True) if outcome_spec else ():
        for cohort, outcome in zip(cohorts, parts, strict=True):
            rows += [
                {"cohort": cohort.name, "characteristic": outcome.name, **row} for row in outcome.characteristics()
            ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def usual_columns(cohorts: Sequence[Cohort], further: Sequence[str]) -> dict[str, dict[str, "pd.Series[Any]"]]:
    """By name and cohort: the usual prognostic variables and the further ones, each once."""
    columns: dict[tuple[object, ...], tuple[str, dict[str, pd.Series[Any]]]] = {}
    for name in (*USUAL_COLUMNS, *further):
        if found := {
            cohort.name: column for cohort in cohorts if (column := optional_column(cohort, name)) is not None
        }:
            columns.setdefault(tuple(column.name for column in found.values()), (name, found))
    return dict(columns.values())


def _described(name: str, columns: Mapping[str, "pd.Series[Any]"]) -> Iterator[Row]:
    pooled = pd.concat({cohort: column.astype(object) for cohort, column in columns.items()}).droplevel(1)
    numbers, text = parse_numbers(pooled)
    if numbers.count() > len(text) and numbers.nunique() > MOST_LEVELS:
        for cohort, values in numbers.dropna().groupby(level=0, sort=False):
            quartiles = dict(zip(_COLUMNS[-3:], values.quantile([0.5, 0.25, 0.75]), strict=True))
            yield {"cohort": cohort, "level": "", "samples": len(values), **quartiles}
        rest = np.select([pooled.isin(text), numbers.isna()], ["other", "missing"], "")
        labels, levels = pd.Series(rest, pooled.index), []
    else:
        labels = as_labels(pooled)
        if name == "sex":
            labels = sexes(pooled).where(lambda sex: sex.notna(), labels)
        counts = commonest_first(labels)
        levels = sorted(counts.index[:MOST_LEVELS])
        labels = pd.Series(np.select([labels.isin(levels), labels.isna()], [labels, "missing"], "other"), pooled.index)
    for level in dict.fromkeys([*levels, "other", "missing"]):
        if (labels == level).any():
            for cohort, inside in (labels == level).groupby(level=0, sort=False):
                yield {"cohort": cohort, "level": level, "samples": inside.sum(), "share": inside.mean()}
