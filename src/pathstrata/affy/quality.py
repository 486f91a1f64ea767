"""Quality figures for each array, and which arrays stand apart from the others of their study."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pathstrata.affy.cel_files import CelFile, sample_ids
from pathstrata.affy.pipeline import NO_CALL, PRESENT, ProbeSetValues
from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.notes import Note
from pathstrata.parallel import map_blocks

_FEWEST_TO_COMPARE = 4
_FEWEST_EXPRESSED = 20
_ROBUST_SDS = 3
# Replicates can agree so well that a harmless difference is many SDs, so an outlier must also differ by this much.
_LEAST_PRESENT_DROP, _LEAST_RLE_SHIFT, _LEAST_RLE_WIDENING = 10, 0.15, 0.15


def array_quality(measured: ProbeSetValues, files: Sequence[CelFile], study: "pd.Series[Any] | None") -> pd.DataFrame:
    """A row per array. Its relative log expression (RLE) is its values less the median of its study's arrays."""
    samples = sample_ids(files)
    studies = np.zeros(len(files), np.intp) if study is None else pd.factorize(study)[0]
    called = np.array([np.bincount(calls, minlength=NO_CALL + 1) for calls in measured.calls.T])[:, :NO_CALL]
    present = 100 * called[:, PRESENT] / np.where(called.any(axis=1), called.sum(axis=1), np.nan)
    centre, spread = np.empty((2, len(samples)))
    reasons: list[list[str]] = [[] for _ in samples]
    for code in np.unique(studies):
        arrays = np.flatnonzero(studies == code)
        centre[arrays], spread[arrays] = _relative_log_expression(measured, arrays)
        if len(arrays) < _FEWEST_TO_COMPARE:
            continue
        findings = {
            "few present calls": _far_above(-present[arrays], _LEAST_PRESENT_DROP),
            "shifted RLE": _far_above(np.abs(centre[arrays]), _LEAST_RLE_SHIFT),
            "wide RLE": _far_above(spread[arrays], max(np.median(spread[arrays]) / 2, _LEAST_RLE_WIDENING)),
        }
        for reason, found in findings.items():
            for array in arrays[found]:
                reasons[array].append(reason)
    first = pd.Series(samples, samples).groupby(np.array(measured.fingerprints)).transform("first")
    return pd.DataFrame(
        {
            "file": [file.name for file in files],
            **({} if study is None else {"study": study}),
            "percent_present": present,
            "rle_median": centre,
            "rle_iqr": spread,
            "outlier": [bool(found) for found in reasons],
            "reason": [", ".join(found) for found in reasons],
            "duplicate_of": first.where(first != samples, ""),
            "sha256": measured.checksums,
        },
        samples,
    )


def quality_notes(quality: pd.DataFrame) -> Iterator[Note]:
    sizes = quality["study"].map(quality["study"].value_counts()) if "study" in quality else len(quality)
    unjudged = int(np.sum(np.broadcast_to(sizes, len(quality)) < _FEWEST_TO_COMPARE))
    if len(outliers := quality.loc[quality["outlier"], "reason"]):
        named = (f"{sample} ({reason})" for sample, reason in outliers.items())
        yield Note("outlier_arrays", f"Outliers, which were kept: {', '.join(named)}.", "serious")
    elif unjudged < len(quality):
        yield Note("no_outlier_arrays", "No array is an outlier.")
    if unjudged:
        text = f"The search for outliers takes {_FEWEST_TO_COMPARE} arrays in a study, so it left out {unjudged:,}."
        yield Note("arrays_not_compared", text)
    if len(copies := quality.loc[quality["duplicate_of"] != "", "duplicate_of"]):
        named = (f"{sample} = {first}" for sample, first in copies.items())
        yield Note("duplicate_arrays", f"The same scan under two names, both kept: {', '.join(named)}.", "serious")


def _relative_log_expression(measured: ProbeSetValues, arrays: Ints) -> tuple[Floats, Floats]:
    # GCRMA holds most absent probe sets at one value, which would leave a bad array no spread to show.
    expressed = np.mean(measured.calls[:, arrays] == PRESENT, axis=1) >= 0.5
    rows = np.flatnonzero(expressed if expressed.sum() >= _FEWEST_EXPRESSED else np.ones(len(expressed)))
    values = measured.expression
    medians = map_blocks(lambda part: np.median(values[np.ix_(rows[part], arrays)], axis=1), len(rows), len(arrays))
    typical = np.concatenate(medians)
    lower, middle, upper = np.array([np.quantile(values[rows, n] - typical, [0.25, 0.5, 0.75]) for n in arrays]).T
    return middle, upper - lower


def _far_above(values: Floats, least: float) -> Bools:
    excess = values - np.median(values)
    return np.asarray(excess > max(_ROBUST_SDS * 1.4826 * np.median(np.abs(excess)), least))
