"""Whether a reference cohort is fit to place a signature's cut-off. Values are the signature's genes x samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pathstrata.arrays import Floats, empty_rows
from pathstrata.dataset.readings import Levels
from pathstrata.outcomes.class_mix import ClassMix
from pathstrata.stats.geometry import standardise_rows

ONE_CLASS = "the scores of the reference do not fall into two classes: give one that has both, with its labels"
ONE_LABEL = "the reference's labels are all on one side: give one that has both classes, spelt as in training"
NOT_SEPARATED = "the score does not set the reference's classes apart as in training: check its labels and scale"
INCOHERENT = "the model's genes do not go together in the reference as in training: give one of the same disease"
ONE_SIDED = "the reference scores far to one side of the training data: give one of typical patients"
MIXED_PLATFORMS = "the reference's scores follow a shift in most of its genes: normalise it, or split its batches"

_LEAST_SPREAD, _USUAL_SPREAD = 0.5, 0.8  # of the training scores', on another platform
_CHOSEN_Z = 2.2  # of a gene that was chosen by chance
_FEWEST_LABELS = 3  # of each class
_ERRORS = 2.5
_LEAST_T = 1.645  # one-sided 5%
_MOST_IN_COMMON = 0.45  # the share of the landmarks' variance on one axis; real cohorts have up to a third
_MOST_EXPLAINED = 0.15  # of the variance of the scores, by that axis
_FAR_SIDE = 0.5  # SDs of the score


@dataclass(frozen=True)
class Pattern:
    """How a signature's standardised genes varied together in training.

    `correlation` is that of two genes on average, with their weights' signs. `between` is the part of the variance of
    their weighted mean that lay between the `classes`, if there were any.
    """

    correlation: float
    between: float
    classes: ClassMix | None

    @classmethod
    def of(cls, within: float, weights: Floats, classes: ClassMix | None, samples: int) -> Self:
        """From the variance of the weighted mean, `within` any classes, in so many training `samples`."""
        between = within * classes.share * (1 - classes.share) * classes.separation**2 if classes else 0
        # The separation is of held-out samples, so the sum can pass what standardised genes allow.
        total, alone = min(within + between, 0.95), _variance_if_unrelated(weights)
        correlation = (total - alone) / (1 - alone) if alone < 1 else 0
        if classes is None:  # genes that were chosen for going with one outcome go together there, even if noise
            correlation = max(correlation - _CHOSEN_Z**2 / samples, min(correlation, 0))
        return cls(correlation, max(total - within, 0), classes)

    def variance(self, weights: Floats) -> float:
        """That of the weighted mean of these genes."""
        alone = _variance_if_unrelated(weights)
        return alone + (1 - alone) * self.correlation


def _variance_if_unrelated(weights: Floats) -> float:
    return float(np.sum(weights**2) / np.sum(np.abs(weights)) ** 2)


@dataclass(frozen=True)
class Position:
    """A reference's mean score as its genes' levels tell it: its `shift` from the training mean, with its `error`.

    That mean is at `origin` as a relative score, and all are in those units. They are NaN where levels do not tell.
    """

    shift: float = np.nan
    error: float = np.nan
    origin: float = np.nan


@dataclass(frozen=True)
class Labelled:
    """The score `midway` between the labelled classes, the `sd` within them, and in that SD their `separation` and
    the `error` of the midpoint. They are NaN if the labels cannot place a cut-off."""

    fault: str = ""
    midway: float = np.nan
    sd: float = np.nan
    separation: float = np.nan
    error: float = np.nan

    @property
    def numbers(self) -> tuple[float, ...]:
        return self.midway, self.sd, self.separation, self.error


@dataclass(frozen=True, eq=False)
class Reference:
    """The `values`, `scores` and `landmarks` of a reference's samples, for a signature with these `weights`."""

    values: Floats
    scores: Floats
    landmarks: Floats
    weights: Floats
    pattern: Pattern | None
    position: Position
    usual_level_sd: float  # of all landmarks together, in training

    @cached_property
    def fault(self) -> str:
        """Why it cannot serve, whatever its labels. Empty if it can."""
        return MIXED_PLATFORMS if self._follows_all_genes() else ""

    @cached_property
    def fault_without_labels(self) -> str:
        if self.pattern is None:
            return ""
        if (classes := self.pattern.classes) is None:
            if self._is_incoherent():
                return INCOHERENT
            is_far = abs(self.position.shift) > _FAR_SIDE + 2 * self.position.error
            return ONE_SIDED if is_far and self.is_off_centre else ""
        standardised = (self.scores - self.scores.mean()) / self.scores.std(ddof=1)
        evidence = classes.evidence_of_both(standardised, self.spread)
        # Data can be moved to any level, so that can only speak against a mix.
        evidence += min(
            classes.evidence_of_mean(self.position.origin + self.position.shift, self.position.error, len(self.scores)),
            0,
        )
        return "" if evidence > classes.evidence_needed and not self.spread < 1 else ONE_CLASS

    @property
    def is_off_centre(self) -> bool:
        """Whether its mean score surely differs from the training data's."""
        return bool(abs(self.position.shift) > _ERRORS * np.hypot(self.position.error, len(self.scores) ** -0.5))

    def labelled(self, member: Floats) -> Labelled:
        """`member` is 1 for the class, 0 for the rest, and NaN for no label."""
        rest, members = self.scores[member == 0], self.scores[member == 1]
        count, fewer = len(rest) + len(members), min(len(rest), len(members))
        if self.fault or (not fewer and count >= 0.8 * len(member)):
            return Labelled(self.fault or ONE_LABEL)
        if fewer < _FEWEST_LABELS:
            return Labelled(self.fault_without_labels)
        sd = np.sqrt((len(rest) * rest.var() + len(members) * members.var()) / (count - 2))
        gap, error = members.mean() - rest.mean(), np.sqrt(1 / len(rest) + 1 / len(members))
        if not gap > _LEAST_T * sd * error > 0:
            return Labelled(NOT_SEPARATED)
        return Labelled("", rest.mean() + gap / 2, sd, gap / sd, error / 2)

    @cached_property
    def spread(self) -> float:
        """The SD of the scores over that of the training data or, for classes, of one class there.

        A platform may stretch any gene, so each SD is in units of how far the genes of one sample disagree.
        """
        z = standardise_rows(self.values, self.values)
        mean = self._varying @ np.nan_to_num(z) / np.maximum(np.abs(self._varying) @ ~np.isnan(z), 0.2)
        return self._spread_of(float(mean.var(ddof=1)))

    def _spread_of(self, variance: float) -> float:
        if self.pattern is None or np.count_nonzero(self._varying) < 3:
            return np.nan
        own, usual = min(variance, 0.999), min(self.pattern.variance(self._varying), 0.999)
        within = max(usual - self.pattern.between, 0.01 * usual)
        return float(np.sqrt(own / (1 - own) / (within / (1 - usual)))) if usual > 0 else np.nan

    @cached_property
    def _varying(self) -> Floats:
        """The weights of a mean over the genes that vary here."""
        weights = self.weights * ~empty_rows(standardise_rows(self.values, self.values))
        return np.asarray(weights / (np.abs(weights).sum() or 1))

    def _is_incoherent(self) -> bool:
        """Whether its spread is far below the training data's, or is low and just what unrelated genes would give."""
        error = np.exp(len(self.scores) ** -0.5)
        if self.spread * error < _LEAST_SPREAD:
            return True
        unrelated = self._spread_of(_variance_if_unrelated(self._varying)) if self.spread < 1 else np.nan
        limit = min(unrelated * error**1.5, np.sqrt(unrelated * _USUAL_SPREAD))
        return bool(unrelated < _LEAST_SPREAD and self.spread < limit)

    def _follows_all_genes(self) -> bool:
        """Two batches, or uneven loading, would pass for two classes or for a range of risks."""
        z = np.nan_to_num(standardise_rows(self.landmarks, self.landmarks))
        if not z.any():
            return False
        by_gene = len(z) < z.shape[1]
        shares, axes = np.linalg.eigh(z @ z.T if by_gene else z.T @ z)
        position = axes[:, -1] @ z if by_gene else axes[:, -1]
        by_chance = (len(z) ** -0.5 + z.shape[1] ** -0.5) ** 2
        is_common = shares[-1] / shares.sum() > max(_MOST_IN_COMMON, 1.5 * self.usual_level_sd**2) + by_chance / 2
        return bool(is_common and np.corrcoef(position, self.scores)[0, 1] ** 2 > _MOST_EXPLAINED)


def score_shift(training: Levels, means: Floats, weights: Floats) -> tuple[float, float]:
    """How far a cohort's mean score lies from the training data's once its platform is allowed for, and the error.

    Its genes' `means`, the signature's first, are regressed on their training levels and on their signs. This is NaN
    where a platform does not keep the levels.
    """
    signs = np.pad(np.sign(weights), (0, len(means) - len(weights)))
    known = ~np.isnan(means + training.mean + training.sd)
    y, level, step = means[known], training.mean[known], (signs * training.sd)[known]
    if np.count_nonzero(step) < 5 or len(y) < 10 or not (y.std() and level.std()):
        return np.nan, np.nan
    if np.corrcoef(y, level)[0, 1] < 0.7:
        return np.nan, np.nan
    design = np.column_stack([np.ones(len(y)), level, step])
    inverse = np.linalg.pinv(design)
    _, gain, shift = coefficients = inverse @ y
    residuals = y - design @ coefficients
    # A platform's differences are not independent between genes of one pathway.
    shared = 0.25 * np.sqrt(np.mean(residuals[step != 0] ** 2) / np.mean(step[step != 0] ** 2))
    error = np.hypot(np.linalg.norm(inverse[2] * residuals), shared)
    return (shift / gain, error / gain) if gain > 0 else (np.nan, np.nan)
