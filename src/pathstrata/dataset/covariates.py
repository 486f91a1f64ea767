"""The covariates that an analysis is adjusted for, as the terms of a regression.

A measurement is one column here. `stats.splines` makes a curve of it, as supple as the events of each model allow.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from pathstrata.data.cells import as_labels, as_text, commonest_first
from pathstrata.data.cohort import Cohort, require_column
from pathstrata.data.measurements import MOST_LEVELS, MOST_NUMBERED_LEVELS, named_cells
from pathstrata.data.spelling import one_spelling
from pathstrata.data.stages import Step, read_steps
from pathstrata.dataset.covariate_cells import Cells, read_cells
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.stats.splines import shape_term
from pathstrata.wording import joined

_FEWEST_IN_LEVEL = 3
_WELL_FILLED = 5  # samples, for a reference level or a substage


@dataclass(frozen=True, eq=False)
class Covariates:
    """Some clinical columns, read once for all the cohorts of a report, so that each has one reference level."""

    names: tuple[str, ...] = ()
    notes: tuple[Note, ...] = ()
    _lacking: Mapping[str, str] = field(default_factory=dict)
    _sources: Mapping[str, str] = field(default_factory=dict)
    _columns: Sequence["_Covariate"] = ()

    @classmethod
    def read(cls, cohorts: Sequence[Cohort], names: Sequence[str], sources: Sequence[str] | None = None) -> Self:
        """`sources` names the cohort that each was given as, if they are strata."""
        source_of = dict(zip((c.name for c in cohorts), sources or [c.name for c in cohorts], strict=True))
        parts = {source: [c for c in cohorts if source_of[c.name] == source] for source in source_of.values()}
        columns, notes, lacking = [], [], dict[str, list[str]]()
        for name in names:
            cells = {source: read_cells(name, _column(own, name), source) for source, own in parts.items()}
            for source, own in cells.items():
                if len(own.unknown):
                    text = f"In {source}, codes for unknown {name} count as missing: {named_cells(own.unknown)}."
                    notes.append(Note("unknown_codes", text, "serious"))
                if reason := _why_unusable(name, own.values):
                    lacking.setdefault(source, []).append(reason)
            usable = {source: own for source, own in cells.items() if not _why_unusable(name, own.values)}
            for alike in _written_alike(usable):
                strata = [(source_of[c.name], c.samples) for c in cohorts if source_of[c.name] in alike]
                columns.append(_Covariate.of(name, alike, strata))
        for source, reasons in lacking.items():
            text = f"{source} {joined(reasons)}, so it cannot show what adds to {joined(names)}."
            notes.append(Note("covariate_absent", text, "serious"))
        return cls(
            tuple(names), tuple(notes), {source: joined(own) for source, own in lacking.items()}, source_of, columns
        )

    def lacked_by(self, cohort: Cohort) -> str:
        """Why the cohort cannot show that something adds to them, such as "has no stage"; empty if it can."""
        return self._lacking.get(self._sources.get(cohort.name, ""), "")

    def table(self, cohort: Cohort) -> pd.DataFrame:
        """Samples x terms, from the covariates that the cohort has. It may have lost samples since it was read."""
        source = self._sources.get(cohort.name, "")
        terms = [each.terms([(source, cohort.samples)]) for each in self._columns if source in each.sources]
        return pd.concat([pd.DataFrame(index=range(len(cohort.samples))), *terms], axis=1).set_axis(cohort.samples)

    def pooled(self, cohorts: Sequence[Cohort]) -> pd.DataFrame:
        """Samples x terms by position, for one model with these cohorts as strata. One that lacks any has only gaps."""
        parts = [("" if self.lacked_by(c) else self._sources.get(c.name, ""), c.samples) for c in cohorts]
        source = pd.Series([name for name, samples in parts for _ in samples])
        terms = [pd.DataFrame(index=source.index)]
        for each in self._columns:
            if (rows := source.isin(each.sources)).any():
                own = each.terms([part for part in parts if part[0] in each.sources])
                # In the other strata it is constant, and has no effect.
                rest = pd.DataFrame(own.mean().to_dict(), source.index[~rows])
                terms.append(pd.concat([own.set_axis(source.index[rows]), rest]).sort_index())
        table = pd.concat(terms, axis=1) if len(terms) > 1 else pd.DataFrame(np.nan, source.index, list(self.names))
        return table.where(source != "", axis=0)

    def require_some(self, cohorts: Sequence[Cohort], role: str = "cohort") -> None:
        """Refuse these cohorts if none of them has all the covariates."""
        if all(map(self.lacked_by, cohorts)):
            reasons = dict.fromkeys(f"{self._sources[cohort.name]} {self.lacked_by(cohort)}" for cohort in cohorts)
            raise InputError(
                f"No {role} can be adjusted for {joined(self.names)}: {'; '.join(reasons)}. Leave such a column out "
                "of --adjust or, if some samples have it, choose those with --where."
            )


NO_COVARIATES = Covariates()


def covariate_notes(cohorts: Sequence[Cohort], names: Sequence[str]) -> list[Note]:
    """The cells that were taken as missing, and the cohorts that cannot be adjusted."""
    return list(Covariates.read(cohorts, names).notes)


def check_covariate(cohorts: Sequence[Cohort], name: str) -> None:
    """Refuse a column that no cohort has, or that has a cell which cannot be read."""
    require_column(cohorts, name)
    Covariates.read(cohorts, [name])


def design_matrix(covariates: pd.DataFrame, cohort: str) -> pd.DataFrame:
    """Samples x terms for any table. Numbers stay as they are, and each category is set against a reference level."""
    terms = [covariates.iloc[:, :0]]
    for name, column in covariates.items():
        cells = read_cells(str(name), column, cohort)
        values, parts = cells.values.reset_index(drop=True), [(cohort, pd.RangeIndex(len(column)))]
        if cells.are_numbers or values.isna().all():
            own = values.astype(float).to_frame(str(name))
        else:
            own = _Covariate.of(str(name), {cohort: Cells(values, cells.unknown)}, parts).terms(parts)
        terms.append(own.set_axis(covariates.index))
    return pd.concat(terms, axis=1)


_Parts = Sequence[tuple[str, pd.Index]]  # some samples of each of some sources


@dataclass(frozen=True, eq=False)
class _Covariate:
    """`cells` has a row per source and sample: the `value` and, for a stage, the `part` of it, such as the A of IIIA.

    A measurement has no `levels`. Those that are `steps` are in their order, and come first.
    """

    name: str
    cells: pd.DataFrame
    sources: Sequence[str]
    levels: Sequence[str] = ()
    steps: Sequence[str] = ()
    references: Sequence[str] = ()  # the levels, best first

    @classmethod
    def of(cls, name: str, cells: Mapping[str, Cells], strata: _Parts) -> Self:
        values = pd.concat({source: own.values.astype(object) for source, own in cells.items()})
        if any(map(_is_measured, cells.values())):
            return cls(name, values.astype(float).to_frame("value"), list(cells))
        labels = one_spelling(as_labels(values)).rename(name)
        numbers = pd.to_numeric(labels, errors="coerce")
        found = {as_text(x): Step(x, "", as_text(x)) for x in numbers.dropna().unique()}
        found |= {label: step for label, step in read_steps(labels).items() if step.name and not np.isnan(step.main)}
        by_use = [found[label] for label in commonest_first(labels).index if label in found]
        names = {step.main: step.named_like(by_use[0]) for step in reversed(by_use)}
        level = labels.map(lambda label: names[found[label].main] if label in found else label)
        if level.nunique() > MOST_LEVELS:
            raise InputError(
                f"Column {name!r} of {joined(cells)} has {level.nunique()} different values, too many for a "
                f"covariate. Group them into at most {MOST_LEVELS} or, if they are sites or batches, give the column "
                "to --stratify."
            )
        table = pd.DataFrame({"value": level, "part": labels.map(lambda x: found[x].part if x in found else "")})
        steps = [names[main] for main in sorted(names)]
        levels = [*steps, *sorted(set(level.dropna()) - set(steps))]
        counts = pd.DataFrame([_rows(table, [part])["value"].value_counts() for part in strata], columns=levels)
        return cls(name, table, list(cells), levels, steps, _references(counts.fillna(0), steps))

    def terms(self, parts: _Parts) -> pd.DataFrame:
        cells = _rows(self.cells, parts)
        if not self.levels:
            return cells[["value"]].set_axis([self.name], axis=1)
        level, known = cells["value"], cells["value"].notna()
        present = [each for each in self.references if (level == each).any()] or self.references
        groups = self._groups(level.value_counts().to_dict(), present[0]) or [[present[0]]]
        terms = {f"{self.name}: {'/'.join(group)} vs {present[0]}": level.isin(group).astype(float) for group in groups}
        for number, term in enumerate(_substages(cells), 1):
            terms[shape_term(self.name, number)] = term
        return pd.DataFrame(terms).where(known, axis=0)

    def _groups(self, counts: Mapping[Any, int], reference: str) -> list[list[str]]:
        """The other levels. A rare step joins its neighbour, and other rare levels join each other."""
        groups: list[list[str]] = []
        others = [level for level in self.levels if level in counts and level != reference]
        rare = [level for level in others if level not in self.steps and counts[level] < _FEWEST_IN_LEVEL]
        for level in (level for level in others if level not in rare):
            last = groups[-1] if groups else []
            # The reference stays as it is, so that it is the same in every table.
            are_neighbours = (
                level in self.steps
                and bool(last)
                and not self.levels.index(last[-1]) < self.levels.index(reference) < self.levels.index(level)
            )
            if are_neighbours and min(counts[level], sum(counts[each] for each in last)) < _FEWEST_IN_LEVEL:
                last.append(level)
            else:
                groups.append([level])
        return [*groups, rare] if rare else groups


def _rows(cells: pd.DataFrame, parts: _Parts) -> pd.DataFrame:
    return pd.concat([pd.DataFrame(cells.loc[source]).loc[samples] for source, samples in parts], ignore_index=True)


def _references(counts: pd.DataFrame, steps: Sequence[str]) -> list[str]:
    """From strata x levels counts: those that most strata have, and of these the lowest step, or the commonest."""
    filled = (counts >= _WELL_FILLED).sum()

    def merit(level: str) -> tuple[float, ...]:
        place = steps.index(level) if level in steps and filled[level] else len(steps)
        return -(counts[level] > 0).sum(), -filled[level], place, -counts[level].sum()

    return sorted(counts.columns, key=merit)


def _substages(cells: pd.DataFrame) -> Iterator["pd.Series[float]"]:
    """Each is centred within its stage, so that the stage's own term stays that of all its patients."""
    for level, parts in cells.groupby("value")["part"]:
        counts = commonest_first(parts)
        for part in counts.index[1:][counts.iloc[1:] >= _WELL_FILLED]:
            yield ((cells["part"] == part) - counts[part] / len(parts)) * (cells["value"] == level)


def _column(parts: Sequence[Cohort], name: str) -> "pd.Series[Any]":
    """Of the strata of one cohort."""
    columns = [column for part in parts if (column := part.find_column(name)) is not None]
    return pd.concat(columns) if columns else pd.Series(np.nan, [sample for part in parts for sample in part.samples])


def _why_unusable(name: str, values: "pd.Series[Any]") -> str:
    if not values.count():
        return f"has no {name}"
    if 2 * values.count() < len(values):
        return f"has {name} for only {values.count():,} of {len(values):,} samples"
    return f"has only one value of {name}" if values.nunique() < 2 else ""


def _written_alike(cells: Mapping[str, Cells]) -> list[dict[str, Cells]]:
    """All the cohorts together, unless some have a measurement and others groups of it, such as <50."""
    is_measured = any(map(_is_measured, cells.values()))
    kinds = [
        {s: own for s, own in cells.items() if (is_measured and own.are_numbers) == kind} for kind in (True, False)
    ]
    return [kind for kind in kinds if kind]


def _is_measured(cells: Cells) -> bool:
    """A few different numbers are the steps of a scale, or codes."""
    few = min(MOST_NUMBERED_LEVELS, max(cells.values.count() / _WELL_FILLED, 5))
    return cells.are_numbers and cells.values.nunique() > few
