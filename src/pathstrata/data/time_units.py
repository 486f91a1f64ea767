"""Whether survival times can be in the unit that their column's name gives.

In 60 endpoints of real cohorts, from glioblastoma to breast cancer, the median time lay between 0.45 and 9.6 years, and
the ninth decile between 1.5 and 23. A wrong unit is off by a factor of 12, 30 or 365.
"""

from collections.abc import Mapping

import numpy as np

from pathstrata.arrays import Floats
from pathstrata.errors import listing

POSSIBLE_NINTH_DECILE = (0.4, 30.0)  # years
_USUAL_MEDIAN = (0.4, 12.0)
_FEWEST = 8
_APART = 6  # cohorts of one disease differed by less


def unit_doubt(years: Floats) -> str:
    """Why one cohort's times cannot be in their stated unit; else empty."""
    known = years[~np.isnan(years)]
    if len(known) < _FEWEST:
        return ""
    top, (least, most) = np.quantile(known, 0.9), POSSIBLE_NINTH_DECILE
    if top > most:
        return f"a tenth of its patients would have been followed for over {top:,.0f} years"
    return (
        f"nine tenths of its patients would have been followed for under {top * 365.25:.0f} days" if top < least else ""
    )


def are_apart(first: float, second: float) -> bool:
    """Whether two median times in years differ as only a wrong unit explains: by much, and one is unheard of."""
    low, high = sorted((first, second))
    return high > _APART * low and (low < _USUAL_MEDIAN[0] or high > _USUAL_MEDIAN[1])


def wrong_unit(years: Mapping[str, Floats]) -> str:
    """The same as `unit_doubt`, given the known times of each cohort."""
    if doubts := [f"in {cohort}, {doubt}" for cohort, own in years.items() if (doubt := unit_doubt(own))]:
        return "; ".join(doubts)
    medians = {cohort: float(np.median(own)) for cohort, own in years.items() if len(own) >= _FEWEST}
    if medians and are_apart(min(medians.values()), max(medians.values())):
        return f"their median in years would be {listing(f'{own:.2g} in {name}' for name, own in medians.items())}"
    return ""
