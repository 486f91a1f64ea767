"""How a score separates a class from each of the others in one cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.cells import commonest_first
from pathstrata.outcomes.binary import Binary
from pathstrata.signatures.measures import SHARED_TRAINING, Scored, class_auc
from pathstrata.signatures.score import standardised
from pathstrata.stats.association import welch_t
from pathstrata.stats.estimate import mean_over_repeats
from pathstrata.stats.geometry import principal_components
from pathstrata.stats.roc import roc

ALL_OTHERS = "all others"
_MOST_CLASSES = 7


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`contrasts` and `curves` set the class against all others, then against each other class.

    `samples` has each sample's `label` and `score`. If one model scored them all, it also has the first two principal
    components of that model's genes, with their `variance_shares`.
    """

    contrasts: pd.DataFrame
    curves: pd.DataFrame
    samples: pd.DataFrame
    variance_shares: Floats | None


def evaluate_diagnosis(passes: Sequence[Scored], classes: Binary, gene_values: Floats | None) -> Diagnosis:
    """The AUCs are means over the passes; the rest is of the first."""
    score, labels, member = passes[0].score, pd.Series(classes.labels), classes.positive == 1
    others = commonest_first(labels[~member]).index
    shown = list(others[: _MOST_CLASSES if len(others) <= _MOST_CLASSES else _MOST_CLASSES - 1])
    against = {ALL_OTHERS: ~member} | {name: (labels == name).to_numpy() for name in others if len(others) > 1}

    contrasts, curves = [], []
    for name, other in against.items():
        rows = member | other
        auc = mean_over_repeats([class_auc(scored.take(rows), classes.take(rows)) for scored in passes])
        test = welch_t(score[rows], member[rows]).iloc[0]
        if passes[0].has_folds:
            auc, test = replace(auc, se=auc.se * SHARED_TRAINING), test * np.nan
        # The interval has no width once the classes are wholly apart, however few the samples.
        limits = (auc.lower, auc.upper) if auc.se else (np.nan, np.nan)
        contrasts.append((name, member.sum(), other.sum(), auc.value, *limits, test["t"], test["p_value"]))
        if name in (ALL_OTHERS, *shown):
            curves.append(roc(member[rows], score[rows]).curve.assign(against=name))

    order = [*labels[member].unique(), *shown, *["other classes"] * (len(shown) < len(others))]
    samples = pd.DataFrame(
        {"label": pd.Categorical(labels.where(labels.isin(order), order[-1]), pd.Index(order).unique()), "score": score}
    )
    shares = None
    if gene_values is not None:
        samples[["pc1", "pc2"]], shares = principal_components(np.nan_to_num(standardised(gene_values, gene_values)))
    columns = ["against", "in_class", "others", "auc", "lower", "upper", "t", "t_test_p"]
    return Diagnosis(pd.DataFrame(contrasts, columns=columns), pd.concat(curves, ignore_index=True), samples, shares)
