"""A treatment that helps all patients alike, or helps more where a planted prognostic program is active.

The finding is an interaction. "Rightly labelled" is the Cox model that is given the program's true activity.
"""

import numpy as np
import pandas as pd
from design_support import Study, cohort, signature, survival, tumours, with_program

import pathstrata as ps


def trial(rng, is_planted, by_risk):
    expression = tumours(rng, 200)
    activity = rng.normal(size=expression.shape[1])
    treated = by_risk * activity + rng.logistic(size=len(activity)) > 0
    clinical = survival(rng, 0.7 * activity - treated * (0.6 - 0.7 * is_planted * activity))
    data = cohort(with_program(rng, expression, activity), clinical | {"arm": np.where(treated, "drug", "placebo")})

    def as_given():
        found = signature(data, survival="os", treatment="arm", permutations=19).treatment
        return found.interaction_p is not None and found.interaction_p <= 0.05

    def with_true_activity():
        x = pd.DataFrame({"activity": activity, "treated": 1.0 * treated, "both": activity * treated})
        return ps.fit_cox(x, clinical["os_months"], clinical["os_event"]).table["p_value"]["both"] <= 0.05

    return Study(as_given, with_true_activity)


DESIGNS = {
    "Treatment: assigned at random": lambda rng, is_planted: trial(rng, is_planted, 0),
    "Treatment: given to those at high risk": lambda rng, is_planted: trial(rng, is_planted, 1.5),
}
