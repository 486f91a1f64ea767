"""The two stages of selection: pathways, then their genes with a weight for each."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.data.gene_sets import Membership
from pathstrata.parameters import Adjustment
from pathstrata.parameters.signatures import SignatureParameters
from pathstrata.signatures.blocks import Level
from pathstrata.signatures.training import Training
from pathstrata.stats.p_values import adjust_p, normal_p

_SHORTLIST = 300  # genes among which the ridge chooses, or three times the panel if that is more


@dataclass(frozen=True, eq=False)
class Stage:
    """The tests of one stage. `rows` are the pathways or genes tested; the rest has an entry for each."""

    rows: Ints
    z: Floats  # outcomes x rows
    weight: Floats  # 0 unless selected
    adjustment: Adjustment

    @property
    def selected(self) -> Bools:
        return np.asarray(self.weight != 0)

    @property
    def chosen(self) -> tuple[Ints, Floats]:
        """The selected rows and their weights."""
        return self.rows[self.selected], self.weight[self.selected]


def select(
    z_of: Callable[[Level], Floats], training: Training, membership: Membership, parameters: SignatureParameters
) -> tuple[Stage, Stage]:
    """The candidate genes are those whose sign is that of a selected pathway that holds them."""
    pathways = select_pathways(z_of("pathways"), parameters)
    rows, signs = pathways.chosen
    if not len(rows):
        return pathways, Stage(rows, pathways.z[:, :0], signs, parameters.gene_adjustment)
    z = z_of("genes")
    by_sign = np.zeros((len(membership.sets), 2))
    by_sign[rows, (signs < 0).astype(int)] = 1
    in_up, in_down = np.asarray(membership.matrix.T @ by_sign).T > 0
    return pathways, select_genes(z, (in_up & (z[0] > 0)) | (in_down & (z[0] < 0)), training, parameters)


def select_pathways(z: Floats, parameters: SignatureParameters) -> Stage:
    """Pathways that pass the thresholds for every outcome, with one sign."""
    rows = np.flatnonzero(~np.isnan(z[0]))
    strength = _strength(z[:, rows], parameters.pathway_adjustment, parameters.pathway_p)
    weight = np.sign(z[0, rows]) * _strong(strength, parameters.pathway_share)
    return Stage(rows, z[:, rows], weight, parameters.pathway_adjustment)


def select_genes(z: Floats, candidates: Bools, training: Training, parameters: SignatureParameters) -> Stage:
    rows = np.flatnonzero(candidates)
    z = z[:, rows]
    strength = _strength(z, parameters.gene_adjustment, parameters.gene_p)
    if parameters.rank_by == "shrunk":
        strength *= training.shrinkage[rows]
    strong = np.flatnonzero(_strong(strength, parameters.gene_share))
    panel = parameters.max_genes or len(strong)
    weight, sign = np.zeros(len(rows)), np.sign(z[0])
    if parameters.weights == "sign" or not len(strong):
        best = strong[_largest(strength[strong], panel)]
        weight[best] = sign[best]
    else:
        best = strong[_largest(strength[strong], max(_SHORTLIST, 3 * parameters.max_genes))]
        correlation = training.correlation(rows[best]) * np.outer(sign[best], sign[best])
        weight[best] = sign[best] * _ridge_weights(correlation, strength[best], parameters.ridge, panel)
    return Stage(rows, z, weight, parameters.gene_adjustment)


def _strength(z: Floats, adjustment: Adjustment, limit: float) -> Floats:
    """The mean |z| over the outcomes; 0 unless all have one sign and pass the limit on P. A limit of 1 is none."""
    signed = z * np.sign(z[0])
    passes = ~(signed < 0).any(axis=0)
    if limit < 1:
        passes &= np.all([adjust_p(normal_p(outcome), adjustment) < limit for outcome in z], axis=0)
    return np.asarray(np.nansum(signed, axis=0) / len(z) * passes)


def _strong(strength: Floats, share: float) -> Bools:
    return np.asarray((strength > 0) & (strength >= share * strength.max(initial=0)))


def _largest(values: Floats, count: int) -> Ints:
    """Their positions, the largest first. Of equal values the earlier wins."""
    least = np.partition(values, -count)[-count] if 0 < count < len(values) else -np.inf
    near = np.flatnonzero(values >= least)
    return near[np.argsort(-values[near], kind="stable")[:count]]


def _ridge_weights(correlation: Floats, strength: Floats, penalty: float, panel: int) -> Floats:
    """Weigh the genes, keep the heaviest, and weigh those again. The weights are positive with mean 1, or 0.

    Half of a weight is the gene's own strength, and half solves (R + penalty I) w = strength. By that half, genes
    that say the same thing share one weight, which leaves room on the panel for genes that say something else.
    By that half alone, a few noise genes would outweigh a whole true pathway.
    """

    def blend(ridge: Floats, own: Floats) -> Floats:
        return np.asarray(ridge / ridge[ridge > 0].mean() + own / own.mean())

    matrix = correlation + penalty * np.eye(len(strength))
    first = blend(cho_solve(cho_factor(matrix, check_finite=False), strength, check_finite=False), strength)
    kept = _largest(first, min(panel, int(np.sum(first > 0))))
    weights = np.zeros(len(strength))
    weights[kept] = blend(np.maximum(np.linalg.solve(matrix[np.ix_(kept, kept)], strength[kept]), 0), strength[kept])
    return np.asarray(weights / weights[kept].mean())
