"""Ridge regression of many targets on one matrix, each with its likeliest penalty."""

import numpy as np

from pathstrata.arrays import Floats

_PENALTIES = np.geomspace(0.03, 30, 13)  # times the mean squared length of a sample


class Ridge:
    """`values` are features x samples. They and the targets are centred, in all samples or within groups."""

    def __init__(self, values: Floats) -> None:
        self._values, is_wide = values, len(values) >= values.shape[1]
        squares, axes = np.linalg.eigh((values.T @ values if is_wide else values @ values.T).astype(float))
        kept = squares > 1e-6 * squares[-1]
        self._squares, self._penalties = squares[kept], _PENALTIES * squares.sum() / values.shape[1]
        self._axes = axes[:, kept] if is_wide else values.T @ axes[:, kept] / np.sqrt(self._squares)

    def coefficients(self, targets: Floats) -> Floats:
        """Features x targets."""
        along = self._axes.T @ targets
        dual = self._axes @ (along / (self._squares[:, None] + self._penalty(targets, along)))
        return np.asarray(self._values @ dual.astype(self._values.dtype), float)

    def left_out(self, targets: Floats) -> Floats:
        """Samples x targets: each sample's prediction from all the others."""
        along, count = self._axes.T @ targets, len(targets)
        kept = self._squares[:, None] / (self._squares[:, None] + self._penalty(targets, along))
        # The mean is refitted too, and then taken out: by itself it would run against the sample.
        leverage = np.minimum(self._axes**2 @ kept + 1 / count, 1 - 1e-9)
        return np.asarray(targets - (targets - self._axes @ (kept * along)) / (1 - leverage) + targets / (count - 1))

    def _penalty(self, targets: Floats, along: Floats) -> Floats:
        """By restricted maximum likelihood, which is steadier than cross-validation in few samples."""
        ratios = self._squares / self._penalties[:, None]
        left = np.maximum(np.sum(targets**2, axis=0) - ratios / (1 + ratios) @ along**2, 1e-300)
        deviance = (len(targets) - 1) * np.log(left) + np.log1p(ratios).sum(axis=1, keepdims=True)
        return np.asarray(self._penalties[deviance.argmin(axis=0)])
