"""The two stages of selection: pathways, then their genes."""

from dataclasses import dataclass

import numpy as np

from pathstrata.arrays import Bools, Floats, Ints
from pathstrata.parameters import Adjustment
from pathstrata.parameters.signatures import SignatureParameters
from pathstrata.signatures.evidence import Evidence
from pathstrata.signatures.training import Training
from pathstrata.stats.p_values import adjust_p, normal_p


@dataclass(frozen=True, eq=False)
class Stage:
    """The tests of one stage. `rows` are the pathways or genes tested; the rest has an entry for each."""

    rows: Ints
    z: Floats  # outcomes x rows
    adjustment: Adjustment
    selected: Bools

    @property
    def sign(self) -> Floats:
        return np.asarray(np.sign(self.z[0]))


@dataclass(frozen=True, eq=False)
class Selection:
    pathways: Stage
    genes: Stage

    @property
    def rows(self) -> Ints:
        """The signature's genes, as positions among the training genes."""
        return self.genes.rows[self.genes.selected]

    @property
    def weights(self) -> Floats:
        return self.genes.sign[self.genes.selected]


def select(training: Training, evidence: Evidence, parameters: SignatureParameters) -> Selection:
    pathways = select_pathways(evidence.z(training, "pathways"), parameters)
    if not pathways.selected.any():
        nothing = np.empty((len(pathways.z), 0))
        return Selection(pathways, Stage(np.empty(0, np.intp), nothing, parameters.gene_adjustment, np.empty(0, bool)))
    return Selection(pathways, select_genes(evidence.z(training, "genes"), training, pathways, parameters))


def select_pathways(z: Floats, parameters: SignatureParameters) -> Stage:
    """Pathways that pass the threshold for every outcome, with one sign."""
    return _test(np.arange(z.shape[1]), z, parameters.pathway_adjustment, parameters.pathway_p)


def select_genes(z: Floats, training: Training, pathways: Stage, parameters: SignatureParameters) -> Stage:
    """The candidates are the genes whose sign is that of a selected pathway that holds them."""
    holders = training.membership.matrix.T
    in_up, in_down = (holders @ (pathways.selected & (pathways.sign == sign)) > 0 for sign in (1, -1))
    rows = np.flatnonzero((in_up & (z[0] > 0)) | (in_down & (z[0] < 0)))
    stage = _test(rows, z[:, rows], parameters.gene_adjustment, parameters.gene_p)
    if parameters.max_genes:
        strength = np.abs(stage.z).min(axis=0)
        if parameters.rank_by == "z-spread":
            strength *= training.spread[rows] / (training.spread[rows] + 1)
        stage.selected[np.argsort(-np.where(stage.selected, strength, 0), kind="stable")[parameters.max_genes :]] = (
            False
        )
    return stage


def _test(rows: Ints, z: Floats, adjustment: Adjustment, threshold: float) -> Stage:
    adjusted = np.array([adjust_p(normal_p(outcome), adjustment) for outcome in z])
    return Stage(rows, z, adjustment, ((adjusted < threshold) & (np.sign(z) == np.sign(z[0]))).all(axis=0))
