"""Every clinical column of a cohort against expression and against the outcomes, for `inspect`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.data.cohort import Cohort
from pathstrata.data.specimens import is_normal_tissue
from pathstrata.dataset.batches import MOST_STRATA, ColumnTests, find_confounders, outcome_p
from pathstrata.dataset.columns import handling, other_columns
from pathstrata.dataset.patients import Patients
from pathstrata.dataset.quality import Finding
from pathstrata.errors import listing
from pathstrata.outcomes.base import OutcomeSpec
from pathstrata.stats.association import category_association
from pathstrata.wording import joined

_CLEAR_P = 0.01
_LEAST_SHUFFLED_P = 0.025


def survey_columns(patients: Patients, specs: Sequence[OutcomeSpec]) -> tuple[list[dict[str, Any]], list[Finding]]:
    """A record for each column that divides the patients, and a finding for each batch that matters."""
    whole = patients.cohort
    kinds = pd.DataFrame({"patient": patients.ids, "normal": is_normal_tissue(whole.clinical)}).sort_index()
    read = {spec: spec.read(whole)[0] for spec in specs}
    if any(outcome.IS_OF_PATIENT for outcome in read.values()) and not kinds["normal"].all():
        kinds = kinds[~kinds["normal"]]
    rows = whole.samples.get_indexer(kinds.index[~kinds.duplicated()])
    cohort, outcomes = whole.view(whole.samples[rows]), {spec: own.take(rows) for spec, own in read.items()}
    tests, records, codes = ColumnTests(cohort), list[dict[str, Any]](), {}
    for column in other_columns(cohort, specs):
        name = column.name
        if divisions := [each.tested for each in tests.divisions(column)]:
            codes[str(name)] = pd.factorize(divisions[0])[0]
            p_values = {each.name: min(outcome_p(each, own) for own in divisions) for each in outcomes.values()}
            records.append(
                {
                    "column": str(name),
                    "handling": handling(column),
                    "expression": min(map(tests.expression_p, divisions)) <= _LEAST_SHUFFLED_P,
                    "goes_with": [outcome for outcome, p_value in p_values.items() if p_value <= _CLEAR_P],
                }
            )

    findings, named = [], set()
    for spec, outcome in outcomes.items():
        found = find_confounders(cohort, spec, outcome, pd.Index(patients.ids.iloc[rows]))
        if columns := list(dict.fromkeys(each.column for each in found)):
            text = (
                f"{cohort.name}: {outcome.name} is confounded with {joined(columns)}, which expression follows too. "
                "Analyses will compare only patients who are alike in that."
            )
            findings.append(Finding("confounding", cohort.name, (), text, serious=True))
            named.update(columns)
    biology = {each["column"]: codes[each["column"]] for each in records if not each["handling"]}
    for each in records:
        if each["handling"] and each["expression"] and each["column"] not in named:
            findings.append(_batch_effect(cohort, each["column"], codes[each["column"]], biology))
    return records, findings


def _batch_effect(cohort: Cohort, column: str, batch: Any, others: dict[str, Any]) -> Finding:
    """Any column of few values may be the class that the user has in mind."""
    rng = np.random.default_rng(0)
    tied = [
        name
        for name, own in others.items()
        if own.max() < MOST_STRATA and category_association(own, batch, rng)[0] <= _CLEAR_P
    ]
    text = f"{cohort.name}: expression differs by {column}."
    if tied:
        text += f" It is confounded with {listing(tied)}: a signature for that will be sought within each {column}."
    return Finding("batch_effect", cohort.name, (), text, serious=bool(tied))
