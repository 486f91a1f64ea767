"""The clinical columns of several cohorts together, and how the subtypes go with each of them and with the cohort."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.cells import as_labels, parse_numbers
from pathstrata.data.cohort import Cohort
from pathstrata.dataset.cohort_axes import cohort_names
from pathstrata.dataset.columns import handling, is_named_as_biology
from pathstrata.errors import InputError
from pathstrata.stats.association import category_association, explained_by, rank_association
from pathstrata.stats.estimate import adjust_p, chi_square_p
from pathstrata.subtypes.batches import AS_GOOD

_MOST_LABELS = 50
_MOST_CODES = 10  # numbers with more distinct values are a measurement
_FOLLOWS, _WITHOUT_EXCEPTIONS = 0.4, 0.9
_COLUMNS = ["column", "samples", "test", "p_value", "explained", "subtype", "technical"]


def pooled_clinical(cohorts: Sequence[Cohort]) -> pd.DataFrame:
    """The clinical tables, one after another, less the survival columns: those need a test for censored times."""
    table = pd.concat([cohort.clinical.astype(object) for cohort in cohorts], ignore_index=True)
    endpoints = tuple(str(name).removesuffix("event") for name in table if str(name).endswith("_event"))
    return table.loc[:, [not str(name).startswith(endpoints) for name in table]].rename(columns=str)


def pooled_column(cohorts: Sequence[Cohort], name: str) -> "pd.Series[Any]":
    return pd.Series(np.concatenate([cohort.column(name).to_numpy(object) for cohort in cohorts]), dtype=object)


def known_labels(cohorts: Sequence[Cohort], column: str) -> "pd.Categorical[Any]":
    labels = pd.Categorical(as_labels(pooled_column(cohorts, column)))
    if not 2 <= len(labels.categories) <= _MOST_LABELS:
        raise InputError(
            f"Column {column!r} has {len(labels.categories)} different values. Give --labels a column with 2 to "
            f"{_MOST_LABELS} classes."
        )
    return labels


def clinical_associations(cohorts: Sequence[Cohort], groups: Ints, counted: Bools, seed: int) -> pd.DataFrame:
    """A row per column. `explained` is the largest adjusted R² for membership of one group, that in `subtype`.

    A `technical` column records how samples were handled. The groups `follow` a column that explains much of one
    of them. Identifiers are left out, and so are the samples that are not `counted`.
    """
    table = pooled_clinical(cohorts)
    if len(cohorts) > 1:
        table["cohort (as given)" if "cohort" in table else "cohort"] = cohort_names(cohorts).astype(object)
    rows, roles = [], {str(name): handling(column) for name, column in table.items()}
    for name, column in table[counted].items():
        if row := _test(column, groups[counted], technical := roles[str(name)] is not None, seed):
            rows.append((str(name), *row, technical))
    found = pd.DataFrame(rows, columns=_COLUMNS).sort_values(["explained", "column"], ascending=[False, True])
    # Doctors treat by biology: a treatment is no suspect if it has exceptions, or a column of that explains as much.
    by_biology = found["explained"][found["column"].map(is_named_as_biology) & ~found["technical"].astype(bool)].max()
    is_by_biology = (by_biology >= AS_GOOD * found["explained"]) | (found["explained"] < _WITHOUT_EXCEPTIONS)
    found.loc[(found["column"].map(roles) == "treatment") & is_by_biology, "technical"] = False
    found.insert(4, "adjusted_p", adjust_p(found["p_value"], "bh"))
    return found.assign(follow=(found["explained"] >= _FOLLOWS) & (found["p_value"] <= 0.01)).reset_index(drop=True)


def _test(column: "pd.Series[Any]", groups: Ints, technical: bool, seed: int) -> tuple[Any, ...] | None:
    known, values, measured = _read(column, technical)
    present, codes = np.unique(groups[known], return_inverse=True)
    if len(present) < 2:
        return None
    if measured:
        p_value, explained = rank_association(codes, values)
    else:
        p_value, explained = category_association(codes, values, np.random.default_rng(seed))
    test = "Kruskal-Wallis" if measured else "chi-square"
    return int(known.sum()), test, p_value, explained.max(), int(present[explained.round(9).argmax()]) + 1


def activity_associations(cohorts: Sequence[Cohort], activities: Floats, counted: Bools) -> pd.DataFrame:
    """A row per program and column, by ranks. `link` says where the activity is high, or which class stands out.

    `adjusted_p` is Benjamini-Hochberg's, over all rows.
    """
    rows = []
    for name, column in pooled_clinical(cohorts)[counted].items():
        known, values, measured = _read(column, handling(column) is not None)
        ranks, classes = pd.DataFrame(activities[counted][known]).rank(), as_labels(column)[known].to_numpy()
        for number, (_, own) in enumerate(ranks.items() if known.any() else (), 1):
            if measured:
                r = own.corr(pd.Series(values).rank())
                p_value, explained = chi_square_p((len(own) - 1) * r**2, 1), r**2
                link = f"{'rises' if r > 0 else 'falls'} with {name}"
            else:
                p_value, explained = rank_association(values, own.to_numpy())[0], explained_by(values, own.to_numpy())
                by_class = pd.Series((raw := activities[counted][known, number - 1]) - raw.mean()).groupby(classes)
                z: pd.Series[float] = by_class.sum() / np.sqrt(by_class.size() * (len(own) - by_class.size()))
                is_high = z.max() >= -z.min() - 1e-9
                link = f"high in {name} {z.idxmax()}" if is_high else f"low in {name} {z.idxmin()}"
            rows.append((number, str(name), len(own), link, explained, p_value))
    found = pd.DataFrame(rows, columns=["program", "column", "samples", "link", "explained", "p_value"])
    found = found.sort_values(["program", "p_value", "column"], ignore_index=True)
    return found.assign(adjusted_p=adjust_p(found["p_value"].astype(float), "bh"))


def _read(column: "pd.Series[Any]", technical: bool) -> tuple[Bools, Any, bool]:
    """The samples that count, their numbers or class codes, and whether those are numbers. None count for an id."""
    numbers, text = parse_numbers(column)
    labels = as_labels(column)
    could_be_levels = labels.nunique() <= labels.count() / 2
    if text.empty and numbers.nunique() > _MOST_CODES and not (technical and could_be_levels):
        return numbers.notna().to_numpy(), numbers.dropna().to_numpy(), True
    known = labels.notna().to_numpy() & (could_be_levels and labels.nunique() > 1)
    return known, pd.factorize(labels[known])[0], False
