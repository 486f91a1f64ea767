"""Accuracy against the number of genes, in words and as a figure."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from pathstrata.outcomes.exhibits import Figure
from pathstrata.outcomes.metrics import NOTABLE_GAP
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.learners.all_genes import takes_all_genes
from pathstrata.signatures.panel_sizes import SMALL_LOSS, panel_repeats
from pathstrata.wording import count, prose

if TYPE_CHECKING:
    from pathstrata.report.page import Page


def size_summary(result: SignatureAnalysis) -> dict[str, Any]:
    rows = result.panel_sizes.to_dict("records")
    return {"panel_sizes": rows, "smallest_panel": result.smallest_panel} if rows else {}


def size_sentences(result: SignatureAnalysis) -> list[str]:
    table, own, smallest = result.panel_sizes.set_index("max_genes"), result.parameters.max_genes, result.smallest_panel
    if smallest is None:
        return []
    metric = result.outcome.METRIC.name

    def change(size: int) -> str:
        value, lower, upper = -table.loc[[size], ["loss", "loss_upper", "loss_lower"]].to_numpy(float)[0]
        return _with_limits(value, lower, upper, "+", "95% interval ")

    genes, unlimited = table["genes"].to_dict(), result.parameters.model_copy(update={"max_genes": 0})
    lifted = "Using all genes" if takes_all_genes(unlimited) else "Lifting the limit"
    return [
        prose(
            f"The smallest panel that loses nothing clear has up to {count(smallest, 'gene')} (--max-genes "
            f"{smallest}): it changes the held-out {metric} by {change(smallest)}"
            f"{', so a real loss is not ruled out' if table['loss_upper'][smallest] > NOTABLE_GAP else ''}."
            if genes[smallest] < genes[own]
            else genes[own] > min(genes.values()) and f"Smaller panels may well lose held-out {metric}.",
            genes.get(0, 0) > genes[own] and f"{lifted} (--max-genes 0) changes the held-out {metric} by {change(0)}.",
        )
    ]


def add_panel_sizes(page: "Page", result: SignatureAnalysis) -> None:
    table, metric = result.panel_sizes, result.outcome.METRIC.name
    if table["genes"].nunique() < 2:
        return
    own, repeats = result.parameters.max_genes, panel_repeats(len(result.held_out.folds.fold[0]))
    page.section("The number of genes")
    page.text(
        prose(
            "The selection was repeated in each fold under other limits on the genes.",
            repeats < len(result.held_out.folds.fold) and f"These figures are of the first {count(repeats, 'repeat')}.",
            f"A panel loses nothing clear if it and every larger one lose at most {SMALL_LOSS} against this signature, "
            "with an interval that holds 0. A size picked from this curve will look a little better here than in "
            "new patients.",
            0 not in set(table["max_genes"])
            and "All genes are slow at this size: run --max-genes 0 to see their gain.",
            bool(result.options.adjust) and f"The {metric} is that of the score alone, without the covariates.",
        )
    )
    marks = {result.smallest_panel: "smallest without clear loss", own: "this signature's limit"}
    drawn = table.assign(measure=f"Held-out {metric}", mark=table["max_genes"].map(marks).fillna(""))
    caption = f"Held-out {metric}, with its 95% interval, against the mean number of genes that the folds took."
    page.show(Figure("accuracy_by_genes", "plot_panel_sizes", drawn, caption))
    shown = pd.DataFrame(
        {
            "--max-genes": str(row["max_genes"]),
            "Mean genes": f"{row['genes']:,}",
            metric: _with_limits(row["estimate"], row["lower"], row["upper"]),
            "Loss": "" if row["max_genes"] == own else _with_limits(row["loss"], row["loss_lower"], row["loss_upper"]),
        }
        for row in table.to_dict("records")
    )
    page.table("panel_sizes", table, "The same, and each one's paired loss against this signature.", shown, whole=True)


def _with_limits(value: float, lower: float, upper: float, sign: str = "", words: str = "") -> str:
    return f"{value:{sign}z.3f}" + (f" ({words}{lower:{sign}z.3f} to {upper:{sign}z.3f})" if lower < upper else "")
