"""How a score separates a class from the others in one cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Floats
from pathstrata.data.outcomes import Classes
from pathstrata.signatures.score import standardised
from pathstrata.stats.geometry import principal_components
from pathstrata.stats.p_values import normal_p
from pathstrata.stats.roc import roc
from pathstrata.stats.welch import welch_t

ALL_OTHERS = "all others"
_MOST_CLASSES = 7


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """`contrasts` and `curves` set the class against all others, then against each of the largest other classes.

    `samples` has each sample's `label`, `score` and first two principal components of the signature's genes.
    """

    contrasts: pd.DataFrame
    curves: pd.DataFrame
    samples: pd.DataFrame
    variance_shares: Floats


def evaluate_diagnosis(score: Floats, classes: Classes, gene_values: Floats) -> Diagnosis:
    labels = pd.Series(classes.labels).where(~np.isnan(score))
    member = classes.positive == 1
    others = labels[~member].value_counts().sort_index().sort_values(ascending=False, kind="stable").index
    shown = list(others[:_MOST_CLASSES] if len(others) <= _MOST_CLASSES else others[: _MOST_CLASSES - 1])
    against = {ALL_OTHERS: ~member} | {name: (labels == name).to_numpy() for name in shown if len(others) > 1}

    contrasts, curves = [], []
    for name, other in against.items():
        side = np.where(member | other, classes.positive, np.nan)
        result, test = roc(side, score), welch_t(score, side).iloc[0]
        curves.append(result.curve.assign(against=name))
        contrasts.append(
            {
                "against": name,
                "in_class": int(np.sum(member & labels.notna())),
                "others": int(np.sum(other & labels.notna())),
                "auc": result.auc.value,
                # DeLong's interval has no width once the classes are wholly apart, however few the samples.
                "lower": result.auc.lower if result.auc.se else np.nan,
                "upper": result.auc.upper if result.auc.se else np.nan,
                "z": result.z,
                "p_value": float(normal_p(result.z)),
                "t": test["t"],
                "t_test_p": test["p_value"],
            }
        )

    order = [*labels[member].dropna().unique(), *shown]
    if len(shown) < len(others):
        labels = labels.where(labels.isin(order) | labels.isna(), "other classes")
        order.append("other classes")
    components, shares = principal_components(np.nan_to_num(standardised(gene_values, gene_values)))
    samples = {
        "label": pd.Categorical(labels, pd.Index(order).unique()),
        "score": score,
        "pc1": components[:, 0],
        "pc2": components[:, 1],
    }
    return Diagnosis(pd.DataFrame(contrasts), pd.concat(curves, ignore_index=True), pd.DataFrame(samples), shares)
