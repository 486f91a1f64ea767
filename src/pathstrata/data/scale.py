"""The scale that expression values come on, and their conversion to log2."""

import numpy as np

from pathstrata.arrays import Floats, empty_rows
from pathstrata.errors import InputError
from pathstrata.parameters import Scale

DESCRIPTIONS: dict[Scale, str] = {
    "log": "log values, used as they are",
    "log-ratio": "log ratios, used as they are",
    "linear": "linear values, taken as log2(x + 1)",
    "ratio": "linear ratios, taken as log2(x)",
    "counts": "read counts, taken as log2(counts per million + 1)",
    "ct": "qPCR cycle thresholds, taken as 40 - Ct with undetermined wells missing, or as minus delta Ct",
}

_LARGEST_LOG = 40  # 2 ** 40 is far beyond any intensity or count
_LAST_CYCLE = 40
EARLY_CYCLE = 15  # the median of raw Ct values lies above this, and that of delta Ct below


def detect_scale(values: Floats) -> Scale:
    """Tell the scale of a features x samples matrix from the size, sign and wholeness of its values."""
    rows = values[np.argsort(_sums(values, axis=1))[:: max(1, values.size // 1_000_000)]]
    seen = rows[~np.isnan(rows)]
    if not seen.size:
        return "log"
    if looks_like_ct(seen):  # only the user can say that they are, but they are on a log scale either way
        return "log"
    low, median, high = np.percentile(seen, [1, 50, 99])
    if low > 0 and seen.min() >= 0 and 0.7 < median < 1.4 and 0.2 < low * high < 5:
        return "ratio"
    centred = np.mean(seen < 0) > 0.2 and abs(median) < 1
    if high > _LARGEST_LOG or (np.nanmax(values) > _LARGEST_LOG and not centred):
        # Estimated counts (RSEM) are fractional only for genes with shared reads. Rounded intensities never reach 0.
        whole = np.mean(seen[seen > 0] % 1 == 0) > 0.5
        return "counts" if whole and seen.min() >= 0 and (seen.min() == 0 or _depths_differ(values)) else "linear"
    measured = rows[~empty_rows(rows)]
    # Ratios to a reference lose the differences in abundance between genes, which logs of small values keep.
    return "log-ratio" if np.mean(seen < 0) > 0.2 and np.nanmean(measured, axis=1).std() < 2 else "log"


def looks_like_ct(values: Floats) -> bool:
    """Whether values lie where cycle thresholds do, far above the logs of any count or array intensity."""
    seen = values[:: max(1, values.size // 100_000)]
    seen = seen[~np.isnan(seen)]
    wells = seen[~np.isin(seen, (-1, 0, 99, 999))]  # the codes of instruments for no amplification
    if len(wells) <= 0.7 * len(seen):
        return False
    low, median = np.percentile(wells, [5, 50])
    return bool(low > 10 and median > 18 and wells.max() <= 50 and np.mean(wells % 1 == 0) < 0.5)


def to_log2(values: Floats, scale: Scale, copy: bool = True) -> Floats:
    """Each sample is converted by itself, so its values do not depend on the other samples."""
    if scale not in DESCRIPTIONS:
        raise InputError(f"Unknown scale {scale!r}. Use one of {', '.join(DESCRIPTIONS)}.")
    if scale in ("log", "log-ratio"):
        return values.copy(order="C") if copy else np.ascontiguousarray(values)
    if scale == "ct":
        return _from_ct(values)
    negative = np.mean(values < 0)
    if negative > 0 and (scale != "linear" or np.nanmax(values) <= _LARGEST_LOG):
        raise InputError(
            f"The values cannot be on the {scale} scale: {negative:.1%} are negative. "
            "They are probably logs already; state --scale log or --scale log-ratio."
        )
    if scale == "ratio":
        return np.log2(np.where(values > 0, values, np.nan))
    logs = np.maximum(values, 0, order="C")
    if scale == "counts":
        depth = _sums(logs, axis=0)
        logs *= 1e6 / np.where(depth > 0, depth, np.nan)
    logs += 1
    return np.log2(logs, out=logs)


def from_log2(logs: Floats, scale: Scale, depth: Floats) -> Floats:
    """The reverse of `to_log2` for a scale that can be detected, given the `depths` of the values."""
    if scale in ("log", "log-ratio"):
        return logs
    values = np.exp2(logs) - (scale != "ratio")
    return np.asarray(values * depth / 1e6 if scale == "counts" else values)


def depths(values: Floats) -> Floats:
    return _sums(values, axis=0)


def _from_ct(values: Floats) -> Floats:
    """A well that never amplified is missing: as cycle 40 it would outweigh all the other genes of its sample."""
    amplified = (values > 0) & (values < _LAST_CYCLE)
    if np.mean(values > _LAST_CYCLE + 10) > 0.3:
        raise InputError("The values cannot be on the ct scale: many are above 50. Leave out --scale ct.")
    if amplified.any() and np.median(values[amplified]) > EARLY_CYCLE:
        return np.ascontiguousarray(np.where(amplified, _LAST_CYCLE - values, np.nan))
    return np.ascontiguousarray(np.where(values < _LAST_CYCLE, -values, np.nan))


def _depths_differ(values: Floats) -> bool:
    depth = depths(values)
    return bool(depth.max() > 1.5 * depth.min())


def _sums(values: Floats, axis: int) -> Floats:
    """`np.nansum`, which would copy the matrix."""
    sums: Floats = values.sum(axis=axis)
    return np.asarray(values.sum(axis=axis, where=~np.isnan(values))) if np.isnan(sums).any() else sums
