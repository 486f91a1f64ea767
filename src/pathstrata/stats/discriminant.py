"""Linear discriminant analysis of a few scores, and how it is moved to scores at another level and on another scale.

Scores are samples x dimensions, and classes count from 0.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np
from scipy import special

from pathstrata.arrays import Floats, Ints

_SHARPNESS = np.geomspace(0.02, 2, 41)
_RIDGE_SAMPLES = 2  # per dimension: how many the guess that scores are unrelated counts for
_MEAN_SAMPLES, _SPREAD_SAMPLES = 5, 20  # how many labelled samples of another platform the training data count for
_LEAST_T = 3
_KEPT, _KEPT_ERROR = 0.85, 0.25  # of the classes' separation on another platform, and the SD of its log
_STEPS = 60
_MOST_STARTS = 60


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Normal classes with these `means` and one `covariance`. Their log likelihoods are multiplied by `sharpness`."""

    means: Floats
    covariance: Floats
    shares: Floats
    sharpness: float = 1

    @classmethod
    def fit(cls, scores: Floats, classes: Ints, shares: Floats) -> Self:
        """Every class needs a sample. The sharpness is the likeliest with each sample left out of its class's mean."""
        sizes, member = np.bincount(classes), np.eye(len(shares))[classes]
        means = member.T @ scores / sizes[:, None]
        residuals, ridge = scores - means[classes], _RIDGE_SAMPLES * scores.shape[1]
        squares, free = residuals.T @ residuals, max(len(scores) - len(sizes), 1)
        typical = max(np.trace(squares) / free / len(squares), 1e-6)
        found = cls(means, (squares + ridge * typical * np.eye(len(squares))) / (free + ridge), shares)
        distances = found.distances(scores) * np.where(member, (sizes / np.maximum(sizes - 1, 1)) ** 2, 1)
        # Platt's targets keep classes that are wholly apart from being called with certainty.
        targets = (member * sizes[classes, None] + member + 1 / len(sizes)) / (sizes[classes, None] + 2)
        fits = [np.sum(targets * special.log_softmax(np.log(shares) - each * distances / 2, 1)) for each in _SHARPNESS]
        return replace(found, sharpness=float(_SHARPNESS[np.argmax(fits)]))

    def probabilities(self, scores: Floats) -> Floats:
        return np.asarray(special.softmax(np.log(self.shares) - self.sharpness * self.distances(scores) / 2, axis=1))

    def distances(self, scores: Floats) -> Floats:
        """Samples x classes: Mahalanobis's, squared."""
        return _squared_distances(scores @ self._whitening, self.means @ self._whitening)

    def remoteness(self, scores: Floats) -> Floats:
        """The squared distance from the nearest class. To lie beyond a class, away from the others, adds none."""
        points, rays = ((each - self.means.mean(axis=0)) @ self._whitening for each in (scores, self.means))
        along, lengths = points @ rays.T, np.maximum(np.sum(rays**2, axis=1), 1e-12)
        stretch = np.maximum(along / lengths, 1)
        return np.asarray(np.sum(points**2, axis=1) + np.min(stretch**2 * lengths - 2 * stretch * along, axis=1))

    def moved_to_labelled(self, scores: Floats, classes: Ints) -> Self | None:
        """Shifted and stretched to fit samples of two or more classes, then drawn towards their own means and spread.

        None unless the classes clearly lie the same way round as before.
        """
        expected, sizes = self.means[classes], np.bincount(classes, minlength=len(self.means))
        x, y = ((each - each.mean(axis=0)) @ self._whitening for each in (expected, scores))
        gain = np.sum(x * y) / max(np.sum(x**2), 1e-12)
        noise = np.sum((y - gain * x) ** 2) / max(y.size - y.shape[1] - 1, 1)
        along = np.sum(((y - gain * x) * x).sum(axis=1) ** 2)
        if not gain * np.sum(x**2) > _LEAST_T * np.sqrt(along) > 0:
            return None
        means = scores.mean(axis=0) + gain * (self.means - expected.mean(axis=0))
        sums = np.eye(len(means))[classes].T @ scores
        means = (sums + _MEAN_SAMPLES * means) / (sizes + _MEAN_SAMPLES)[:, None]
        residuals = scores - means[classes]
        squares = residuals.T @ residuals + _SPREAD_SAMPLES * noise * self.covariance
        covariance = squares / (len(scores) - np.count_nonzero(sizes) + _SPREAD_SAMPLES)
        return replace(self, means=means, covariance=covariance)

    def moved_to_unlabelled(self, scores: Floats) -> tuple[list[Self], Floats]:
        """The shifts and stretches that EM finds from many mixes of the classes, and the evidence for each, best first.

        That is its log likelihood over that of one class of any shape, each less its number of parameters.
        """
        count, (samples, dimensions) = len(self.means), (scores.shape[0], self._axes.shape[1])
        points, centres = scores @ self._axes, self.means @ self._axes
        some = [np.isin(range(count), chosen) for n in (count - 1, 2) for chosen in combinations(range(count), n)]
        starts = [self.shares, np.ones(count), *(each + 0.02 for each in some)][:_MOST_STARTS]
        fits = sorted((_mixture(points, centres, start / start.sum()) for start in starts), key=lambda fit: -fit[0])
        spread = np.atleast_2d(np.cov(points.T, ddof=0)) + 1e-9 * np.eye(dimensions) * points.var()
        one = -samples / 2 * (np.linalg.slogdet(spread)[1] + dimensions) - dimensions * (dimensions + 1) / 2
        moved = []
        for _, shares, gain, noise in fits:
            means = scores.mean(axis=0) + gain * (self.means - shares @ self.means)
            moved.append(replace(self, means=means, covariance=max(noise, gain**2) * self.covariance))
        return moved, np.array([fit[0] - (count + 1) - one for fit in fits])

    @cached_property
    def _whitening(self) -> Floats:
        variances, axes = np.linalg.eigh(self.covariance)
        return np.asarray(axes / np.sqrt(variances))

    @cached_property
    def _axes(self) -> Floats:
        """Those along which the classes differ, in SDs within them."""
        directions = np.linalg.svd((self.means - self.means.mean(axis=0)) @ self._whitening)[2]
        return np.asarray(self._whitening @ directions[: len(self.means) - 1].T)


def _mixture(points: Floats, centres: Floats, shares: Floats) -> tuple[float, Floats, float, float]:
    """Round classes at a shift plus gain times their `centres`: the log posterior, shares, gain and variance."""
    points, total = points - points.mean(axis=0), points.var(axis=0).sum()
    between = shares @ np.sum((centres - shares @ centres) ** 2, axis=1)
    noise = total / (points.shape[1] + _KEPT**2 * between)
    gain, fit = _KEPT * np.sqrt(noise), -np.inf
    for _ in range(_STEPS):
        distances = _squared_distances(points, gain * (centres - shares @ centres))
        joint = np.log(shares) - distances / (2 * noise) - points.shape[1] / 2 * np.log(noise)
        each, before = np.logaddexp.reduce(joint, axis=1, keepdims=True), fit
        fit = float(each.sum() - (np.log(gain / np.sqrt(noise) / _KEPT) / _KEPT_ERROR) ** 2 / 2)
        if abs(fit - before) < 0.01:
            break
        chances = np.exp(joint - each)
        shares = (chances.sum(axis=0) + 0.01) / (len(points) + 0.01 * len(shares))
        apart = centres - shares @ centres
        cross, between = np.sum(chances @ apart * points), len(points) * shares @ np.sum(apart**2, axis=1)
        prior = (_KEPT * _KEPT_ERROR) ** -2
        gain = max((cross + prior * _KEPT * np.sqrt(noise)) / (between + prior), 1e-6 * np.sqrt(total))
        noise = max((len(points) * total - 2 * gain * cross + gain**2 * between) / points.size, 1e-9 * total)
    return fit, shares, float(gain), float(noise)


def _squared_distances(points: Floats, centres: Floats) -> Floats:
    return np.asarray(np.sum((points[:, None] - centres) ** 2, axis=2))
