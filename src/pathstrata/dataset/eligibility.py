"""Which samples count: each patient once, in one cohort, and no normal tissue in an analysis of survival."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools
from pathstrata.data.cells import as_labels
from pathstrata.data.cohort import Cohort
from pathstrata.data.specimens import in_order_of_choice, is_normal_tissue, kind_columns
from pathstrata.dataset.duplicates import Duplicates, duplicates_between
from pathstrata.dataset.overlap import Roster, shared_patients
from pathstrata.dataset.patients import Patients
from pathstrata.notes import Note
from pathstrata.outcomes.base import Outcome
from pathstrata.parallel import parallel_map
from pathstrata.wording import count, joined

_USUAL_KIND = 0.8


@dataclass(frozen=True, eq=False)
class Eligibility:
    """One cohort. `table` has the `reason` that each sample is left out, if any, and the `group` that no split parts.

    For a signature, it also numbers the `duplicates`.
    """

    roster: Roster
    table: pd.DataFrame
    notes: list[Note]

    @property
    def kept(self) -> Bools:
        return (self.table["reason"] == "").to_numpy()


def screen_samples(
    cohorts: Sequence[Cohort], outcomes: Sequence[Sequence[Outcome]], *, for_signature: bool
) -> list[Eligibility]:
    """A patient in several cohorts stays in the first, and of a patient's samples the earliest counts.

    For a signature, samples without an outcome go too, and so do duplicates of an earlier cohort's. Of duplicates
    within a cohort that have one outcome, the first stays. With different outcomes they all stay, as one group.
    """
    screens = parallel_map(lambda n: _screen_cohort(cohorts[n], outcomes[n], for_signature), range(len(cohorts)))
    for number, screen in enumerate(screens):
        shared = parallel_map(partial(_also_in, screen, for_signature), screens[:number])
        for earlier, repeated in zip(cohorts, shared, strict=False):
            screen.table.loc[repeated & screen.kept, "reason"] = f"patient is also in {earlier.name}"
    return screens


def exclusion_table(screens: Sequence[Eligibility]) -> pd.DataFrame:
    rows = [
        (screen.roster.cohort.name, sample, reason)
        for screen in screens
        for sample, reason in screen.table["reason"].sort_index().items()
        if reason
    ]
    return pd.DataFrame(rows, columns=["cohort", "sample", "reason"])


def _also_in(screen: Eligibility, or_copied: bool, earlier: Eligibility) -> Bools:
    shared = shared_patients(screen.roster, earlier.roster, earlier.kept)
    if or_copied and earlier.kept.any():
        own, other = screen.roster.cohort.expression, earlier.roster.cohort.expression
        shared = shared | (duplicates_between(own, other, earlier.kept) >= 0)
    return shared


def _screen_cohort(cohort: Cohort, outcomes: Sequence[Outcome], for_signature: bool) -> Eligibility:
    primary = outcomes[0]
    patients = Patients(cohort, primary.identifier)
    table = pd.DataFrame(
        {
            "group": patients.ids,
            "reason": "",
            "unknown": ~primary.known,
            "kind": 0 if primary.IS_OF_PATIENT else primary.response,  # a patient counts once for each
        }
    )
    if for_signature:
        table.loc[~np.any([outcome.known for outcome in outcomes], axis=0), "reason"] = "no outcome"
    if primary.IS_OF_PATIENT:
        table.loc[is_normal_tissue(cohort.clinical), "reason"] = "normal tissue"
    open_rows = table.loc[in_order_of_choice(cohort.clinical, patients.ids)].sort_values("unknown", kind="stable")
    open_rows = open_rows[open_rows["reason"] == ""]
    is_repeat = open_rows.duplicated(["group", "kind"])
    table.loc[open_rows.index[is_repeat], "reason"] = "repeat sample of a patient"
    notes = [*patients.notes, *_kinds_kept(cohort, open_rows.groupby(["group", "kind"], dropna=False).ngroup())]
    screen = Eligibility(Roster(cohort, patients.ids, primary.identifier), table, notes)
    if not for_signature:  # the log-rank test has no folds to keep a group in
        alike = pd.Series(patients.look_alikes(primary, screen.kept, as_patients=True)[0], table.index)[open_rows.index]
        table.loc[alike.index[alike.duplicated()], "reason"] = "shares its survival and profile with another sample"
        return screen

    table["duplicates"] = duplicates = Duplicates(cohort.expression).groups
    copies = table.assign(response=primary.response, identifier=primary.identifier)[screen.kept].sort_index()
    repeated = copies.duplicated(["duplicates", "response", "identifier"])
    table.loc[copies.index[repeated], "reason"] = "duplicate of a sample"
    look_alikes, sources = patients.look_alikes(primary, screen.kept)
    for groups in (duplicates, look_alikes):
        for number in np.flatnonzero(np.bincount(groups) > 1):
            same = table["group"].isin(table["group"][groups == number])
            table.loc[same, "group"] = table["group"][same].min()
    if sources:
        sizes = [size for size in np.bincount(look_alikes).tolist() if size > 1]
        text = (
            f"Going by {joined(sources)}, {sum(sizes):,} samples form {count(len(sizes), 'group')} "
            "that each share an outcome and much of their profile, as the samples of one patient or one small batch "
            "do. Folds and shuffles kept each together, and intervals allow for that."
        )
        screen.notes.append(Note("look_alikes", text, "serious"))
    return screen


def _kinds_kept(cohort: Cohort, patients: "pd.Series[int]") -> Iterator[Note]:
    """The first sample of each of the `patients` counts. Says which kind that was, if a column names the kinds."""
    clinical, is_repeat = cohort.clinical.loc[patients.index], patients.duplicated()
    for name in kind_columns(clinical, patients):
        kept = as_labels(clinical[name])[~is_repeat & patients.duplicated(keep=False)].value_counts(normalize=True)
        if len(kept) and kept.iloc[0] >= _USUAL_KIND:
            text = (
                f"Of a patient's several samples, that with {name} = {kept.index[0]} was analysed. --where chooses "
                "another kind."
            )
            yield Note("kind_of_sample_kept", text, "serious")
