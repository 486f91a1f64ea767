"""Outcomes that are missing on one side or spelt in several ways, and filters.

A false finding is a claim of signal in noise, or any result on other patients or events than those meant.
"""

import numpy as np
import pandas as pd
from design_support import Study, cohort, finds_signal, survival, tumours, with_program

import pathstrata as ps


def _patients(rng, is_planted, count):
    expression = tumours(rng, count)
    activity = rng.normal(size=expression.shape[1])
    if is_planted:
        expression = with_program(rng, expression, activity)
    outcome = survival(rng, rng.uniform(0.45, 0.7) * activity * is_planted)
    return expression, outcome["os_months"], outcome["os_event"] == 1


def _counts(patients, **options):
    """Patients and events as any signature would have them, after leaving out duplicates."""
    model = ps.SignatureModel(name="any", genes=[{"gene": patients.expression.index[0], "weight": 1}])
    pooled = ps.validate(model, patients, random_signatures=0, jobs=1, **options).pooled
    return pooled["samples"], pooled["events"]


def _study(is_planted, given, options, right):
    """With a planted signal, only a finding on the right patients counts. A refusal claims nothing."""

    def as_given():
        try:
            if _counts(given, **options) != _counts(right, survival="os"):
                return not is_planted
        except ps.InputError:
            return False
        return finds_signal(given, **options)

    return Study(as_given, lambda: finds_signal(right, survival="os"))


def times_in_two_columns(rng, is_planted):
    """The dead have a time of death and an earlier last contact, the living only the second. One column is named."""
    expression, months, dead = _patients(rng, is_planted, rng.integers(80, 150))
    days = np.ceil(months * 30.4)
    death = rng.choice(["days_to_death", "death_days_to", "Time to death (days)", "demographic.days_to_death"])
    contact = rng.choice(["days_to_last_followup", "last_contact_days_to", "Last follow-up (days)"])
    undated = dead & (rng.random(len(dead)) < 0.03)
    clinical = {
        death: np.where(dead & ~undated, days, np.nan),
        contact: np.where(dead & (rng.random(len(dead)) < 0.7), np.nan, np.where(dead, days // 2, days)),
        "vital_status": np.where(dead, "Dead", "Alive"),
    }
    right = cohort(expression, {"os_days": np.where(undated, np.nan, days), "os_event": dead.astype(int)})
    named = f"{rng.choice([death, contact])}:vital_status"
    return _study(is_planted, cohort(expression, clinical), {"survival": named}, right)


def events_in_several_spellings(rng, is_planted):
    """As after joining the tables of several hospitals."""
    expression, months, dead = _patients(rng, is_planted, rng.integers(80, 150))
    deaths = ["Dead", *rng.choice(["DECEASED", "dead of disease", "1:DECEASED", "Died", "Expired"], 2, replace=False)]
    status = np.where(dead, rng.choice(deaths, len(dead)), rng.choice(["Alive", "LIVING", "NED"], len(dead)))
    unknown = rng.random(len(dead)) < 0.04
    status = np.where(unknown, rng.choice(["?", "unk", "Not known"]), status)
    given = cohort(expression, {"os_months": months, "os_status": status})
    right = cohort(expression, {"os_months": months, "os_event": np.where(unknown, np.nan, dead)})
    return _study(is_planted, given, {"survival": "os", "event_value": "Dead"}, right)


def comparison_in_a_filter(rng, is_planted):
    expression, months, dead = _patients(rng, is_planted, rng.integers(130, 200))
    wanted, size = rng.random(len(dead)) < 0.65, len(dead)
    key, value, inside, outside = [
        ("treatment!=", "CHOP", ["R-CHOP", "R-ACVBP"], ["CHOP"]),
        ("age>=", "49", [49, 49, 55, 63, 78], [31, 40, 48]),
        ("stage<=", "II", ["IA", "II", "IIB"], ["IIIA", "IV"]),
    ][rng.integers(3)]
    clinical = pd.DataFrame({"os_months": months, "os_event": dead.astype(int)}, expression.columns)
    clinical[key[:-2]] = np.where(wanted, rng.choice(inside, size), rng.choice(outside, size))
    given = cohort(expression, clinical)
    return _study(is_planted, given.where(key, value), {"survival": "os"}, given.subset(wanted))


DESIGNS = {
    "Times of the dead and the living in two columns": times_in_two_columns,
    "The event in several spellings": events_in_several_spellings,
    "A comparison in a filter": comparison_in_a_filter,
}
