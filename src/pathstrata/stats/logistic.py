"""Logistic regression on a few covariates."""

import numpy as np
from scipy import special

from pathstrata.arrays import Floats

_PRIOR_SD = 5.0  # on each coefficient: it matters only where the classes are wholly apart, and keeps that fit finite


def fit_logistic(x: Floats, member: Floats) -> tuple[float, Floats]:
    """The intercept and the coefficients, for samples x covariates of about unit spread."""
    design = np.column_stack([np.ones(len(x)), x])
    penalty = np.diag([1e-4, *[_PRIOR_SD**-2] * x.shape[1]])
    beta = np.zeros(design.shape[1])
    for _ in range(100):
        chance = special.expit(design @ beta)
        curvature = (design.T * chance * (1 - chance)) @ design + penalty
        step = np.linalg.solve(curvature, design.T @ (member - chance) - penalty @ beta)
        beta += step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-9:
            break
    return float(beta[0]), beta[1:]
