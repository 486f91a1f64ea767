"""How accuracy on held-out samples depends on the number of genes. It has no say in the signature."""

from collections.abc import Mapping

import pandas as pd

from pathstrata.outcomes.metrics import Performance
from pathstrata.registry import LEARNERS, load
from pathstrata.signatures.fitting import Fit
from pathstrata.signatures.learners.base import Selection

SIZES = (5, 10, 20, 50, 100, 200, 0)
SMALL_LOSS = 0.01
_ENOUGH_SCORES = 2000
_MOST_WORK = 4e11  # that of 5 folds of 2,000 samples and 20,000 genes


def panel_repeats(samples: int) -> int:
    """On how many repeats of the folds, at most. A large cohort needs few, and its ridge on all genes is slow."""
    return max(_ENOUGH_SCORES // samples, 1)


def fit_panels(fit: Fit, folds: int) -> dict[int, Selection]:
    """By `max_genes`, the fit's own among them; none if the learner has no sizes to show."""
    parameters, samples, genes = fit.trainer.parameters, len(fit.used), len(fit.trainer.genes)
    # Beyond that, the ridge on all genes would take as long as all the rest of the analysis.
    is_quick = folds * samples * genes * min(samples, genes) <= _MOST_WORK
    others = [size for size in SIZES if size != parameters.max_genes and (size or is_quick)]
    found = load(LEARNERS[parameters.weights])(parameters).fit_sizes(fit.training, others)
    return {parameters.max_genes: fit.selection, **dict(zip(others, found, strict=True))} if found else {}


def size_table(performance: Performance, genes: Mapping[int, float]) -> pd.DataFrame:
    """A row per limit, the smallest first and 0 last, over all the cohorts that count."""
    own, loss = (
        performance.curve(name, "max_genes").drop_duplicates("max_genes", keep="last").set_index("max_genes")
        for name in ("panel", "loss")
    )
    table = pd.DataFrame({"genes": genes}, dtype=float).round().rename_axis("max_genes")
    table = table.join(own.iloc[:, 1:]).join(loss.iloc[:, 1:].set_axis(["loss", "loss_lower", "loss_upper"], axis=1))
    table = table.dropna(subset="estimate") if performance.is_tested else table[:0]
    return table.loc[sorted(table.index, key=lambda size: size or float("inf"))].astype({"genes": int}).reset_index()


def smallest_panel(table: pd.DataFrame, max_genes: int) -> int | None:
    """Going down from the signature's own limit, the last before a loss that is clear, or more than a little.

    In a small cohort hardly any loss is clear, which is no reason to think that there is none.
    """
    smallest = None
    for size, loss, least in table[["max_genes", "loss", "loss_lower"]][::-1].itertuples(index=False):
        if size == max_genes or (smallest is not None and loss <= SMALL_LOSS and not least > 0):
            smallest = int(size)
        elif smallest is not None:
            break
    return smallest
