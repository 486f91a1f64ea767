"""From a score for each class to its probability, and to the call of one class or of none."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator
from scipy import special

from pathstrata.arrays import Floats, Ints, rows_with_gaps
from pathstrata.notes import Note
from pathstrata.outcomes.calibration import Baselines, Calls, Predictions
from pathstrata.outcomes.self_placing import SameSamples, SelfPlacing, by_others_labels
from pathstrata.stats.discriminant import Discriminant

UNCLASSIFIED = "unclassified"
_SURE = 0.5  # a class is called only if it is likelier than all the others together
_FEWEST_LABELS = 3  # of each of two classes
_EVIDENCE, _EVIDENCE_PER_SAMPLE = 3, 0.05  # in log likelihood. With many samples, any misfit would be significant
_LEAST_AGREEMENT = 0.8

_REMOTE = "this sample is like none of the model's classes"
_UNCALIBRATED = "too few held-out samples of some class had a score to calibrate the model"
_ONE_LABEL = "the reference has under 3 labels of each of two classes: give more, spelt as in training"
_NOT_SEPARATED = "the scores do not set the reference's classes apart as in training: check its labels and scale"
_NOT_SHOWN = "the scores of the reference do not show which classes it holds: give its labels"


class ClassesCalibration(SelfPlacing):
    """Linear discriminants of the held-out scores: the classes' `means`, their `covariance` and training `shares`.

    Those scores are in SDs within the classes, from the mean of their means, which does not move with their mix.
    Beyond the squared distance `reach`, a sample is of no class. A platform's baseline has 1 for each class there.
    """

    GIVES: ClassVar[str] = "class"
    UNLIKE: ClassVar[str] = (
        "unlike the training data, or centred by gene: give --reference, best with its labels, for a class"
    )
    OWN_REFERENCE: ClassVar[str] = "so it serves as its own reference for classes, without its labels"

    shares: tuple[float, ...]
    means: tuple[tuple[float, ...], ...] = ()
    covariance: tuple[tuple[float, ...], ...] = ()
    sharpness: float = Field(1, gt=0)
    reach: float = 0

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        square = (len(self.shares),) * 2
        if self.means and not (np.shape(self.means) == np.shape(self.covariance) == square and min(self.shares) > 0):
            raise ValueError("the means and the covariance need a row and a column for each class")
        if self.means and np.linalg.eigvalsh(self.covariance)[0] <= 0:
            raise ValueError("the covariance must be positive definite")
        return self

    @classmethod
    def fit(cls, scores: Floats, classes: Ints, strata: Ints, shares: Floats) -> Self:
        """Each stratum's scores are from the mean of the classes that it has, so they are first brought together."""
        if len(np.unique(classes)) < len(shares):
            return cls(shares=shares.tolist())
        member, (_, stratum) = np.eye(len(shares))[classes], np.unique(strata, return_inverse=True)
        inside = np.eye(stratum.max() + 1)[stratum]
        means = np.linalg.lstsq(np.hstack([member, inside]), scores)[0][: len(shares)]
        scores = scores + np.array([_offset(means, has) for has in inside.T @ member > 0])[stratum]
        found = Discriminant.fit(scores, classes, shares)
        reach = max(special.chdtri(len(shares), 0.001), np.quantile(found.remoteness(scores), 0.99))
        numbers = {"means": found.means, "covariance": found.covariance, "shares": shares}
        return cls(**{name: own.tolist() for name, own in numbers.items()}, sharpness=found.sharpness, reach=reach)

    def baseline(self, held_out: Floats, outcome: Any) -> tuple[float | None, ...]:
        return tuple(np.isin(np.arange(len(self.shares)), outcome.response).astype(float).tolist())

    def is_baseline(self, values: Sequence[float | None]) -> bool:
        return len(values) == len(self.shares) and set(values) <= {0, 1}

    def calls(self, relative: Floats, baselines: Baselines, horizon: float | None) -> Calls:
        if not self.means:
            return Calls.none(relative, _UNCALIBRATED)
        trained = self._discriminant
        return self._called(trained, relative + _offset(trained.means, np.array(baselines[0][1]) > 0))

    def by_reference(self, scores: Floats, reference: Floats, labels: Floats, same: SameSamples) -> Calls:
        if not self.means:
            return Calls.none(scores, _UNCALIBRATED)
        is_labelled, labels = np.mean(~np.isnan(labels)) >= 0.8, np.where(labels < len(self.shares), labels, np.nan)
        if not _are_enough(labels):
            # Labels that nearly all samples have, and that show one class, outweigh any look of several.
            return Calls.none(scores, _ONE_LABEL) if is_labelled else self._by_scores(scores, reference)

        def without(rows: Sequence[int], own: Floats) -> Calls:
            known = ~np.isnan(labels) & ~np.isin(np.arange(len(labels)), rows)
            moved = self._discriminant.moved_to_labelled(reference[known], labels[known].astype(np.intp))
            return self._called(moved, own) if moved else Calls.none(own, _NOT_SEPARATED)

        return by_others_labels(without, scores, same)

    def _by_scores(self, scores: Floats, reference: Floats) -> Calls:
        """A mix of some classes can look like that of others, shifted. Every reading that fits must give one call."""
        moved, evidence = self._discriminant.moved_to_unlabelled(reference)
        margin = _EVIDENCE + _EVIDENCE_PER_SAMPLE * len(reference)
        rivals = [each for each, own in zip(moved, evidence, strict=True) if own >= evidence[0] - margin]
        likeliest = np.array([each.probabilities(reference).argmax(axis=1) for each in rivals])
        if evidence[0] < margin or np.mean((likeliest == likeliest[0]).all(axis=0)) < _LEAST_AGREEMENT:
            return Calls.none(scores, _NOT_SHOWN)
        return self._called(moved[0], scores)

    def _called(self, discriminant: Discriminant, scores: Floats) -> Calls:
        chances, is_remote = discriminant.probabilities(scores), discriminant.remoteness(scores) > self.reach
        group = np.where(chances.max(axis=1) > _SURE, chances.argmax(axis=1), len(self.shares))
        return Calls(np.where(rows_with_gaps(scores), np.nan, group), chances, np.where(is_remote, _REMOTE, ""))

    @property
    def _discriminant(self) -> Discriminant:
        return Discriminant(np.array(self.means), np.array(self.covariance), np.array(self.shares), self.sharpness)

    @classmethod
    def placing(cls, platform: str | None, reference: str, by_labels: bool) -> list[Note]:
        if platform:
            return [Note("like_training", f"The data are like those of {platform} in training, which set the classes.")]
        if by_labels:
            text = f"The labels of {reference} placed the classes. No sample's own label counted for its call."
            return [Note("cut_off_by_labels", text)]
        text = f"The scores of {reference} fall into the model's classes. Its labels would place them more exactly."
        return [Note("cut_off_fitted", text, "caveat")]

    def notes(self, outcome: str, found: Predictions, reference: str | None) -> list[Note]:
        text = (
            f"Probabilities take each sample to be of one of the model's {len(self.shares)} classes, in their training "
            "shares. A sample of another class may be called the one that it is most like."
        )
        notes = [Note("probabilities", text, "caveat")]
        if unsure := int(np.sum(found.group == len(self.shares))):
            text = f"{unsure:,} of {len(found.group):,} samples are {UNCLASSIFIED}, as no class is above {_SURE:.0%}."
            notes.append(Note("unclassified", text))
        return notes

    def describe(self) -> str:
        return (
            "Linear discriminant analysis of the cross-validated training scores, with its log likelihoods scaled to "
            "fit those samples, gave each class a probability; the priors were the shares of the classes in training. "
            f"A sample was called the class with a probability above {_SURE:g}, and was {UNCLASSIFIED} if there was "
            "none or if its scores were far from every class. In a cohort measured unlike the training data, classes "
            "were called only if a mixture fitted to its unlabelled scores showed where they lay."
        )


def _offset(means: Floats, has: Any) -> Floats:
    """Where the centre of the classes that a cohort `has` lies, from that of all."""
    return np.asarray(means[has].mean(axis=0) - means.mean(axis=0)) if has.any() else np.zeros(len(means))


def _are_enough(labels: Floats) -> bool:
    return bool(np.sum(np.unique(labels[~np.isnan(labels)], return_counts=True)[1] >= _FEWEST_LABELS) > 1)
