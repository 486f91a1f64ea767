"""The genes beside the clinic: in the conclusion, the summary, the methods and a section of the report."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from pathstrata.errors import listing
from pathstrata.notes import Note
from pathstrata.outcomes.exhibits import Figure, Table, styled
from pathstrata.outcomes.metrics import POOLED, Role
from pathstrata.signatures.analysis import SignatureAnalysis
from pathstrata.signatures.combined import GENE_SCORE, CombinedModel, Equation
from pathstrata.signatures.side_by_side import BOTH, CLINIC, GAIN, GENES, MODELS, SideBySide
from pathstrata.signatures.validation import ValidationAnalysis
from pathstrata.wording import capitalised, interval, joined, prose

if TYPE_CHECKING:
    from pathstrata.report.page import Page

_WHERE: dict[Role, str] = {"held-out": "held-out samples", "validation": "validation"}
_NAMES = {CLINIC: "clinic alone", GENES: "genes alone", BOTH: "both"}
_STYLES = {_NAMES[CLINIC]: "class 2", _NAMES[GENES]: "class 3", _NAMES[BOTH]: "class 1"}
_RISKS = np.array([0.01, 0.02, 0.05, *np.arange(1, 10) / 10, 0.95, 0.99])


def combined_sentences(result: ValidationAnalysis) -> list[str]:
    """Of the validation cohorts if they could compare the three, and else of the held-out samples."""
    if not (result.model.combined and result.side_by_side):
        return []
    role, found = list(result.side_by_side.items())[-1]
    numbers, metric, gain = found.overall, result.outcome.METRIC, found.gain_over(CLINIC)
    clinic, genes, both = (numbers[name].get(metric.key, np.nan) for name in MODELS)
    verdict = "add to" if gain.lower > 0 else "do harm beside" if gain.upper < 0 else "do not clearly improve on"
    return [
        f"Beside {joined(result.model.combined.names)}, in {_WHERE[role]} ({result.outcome.size(numbers[BOTH])}), the "
        f"{metric.name} is {clinic:.2f} for the clinic alone, {genes:.2f} for the genes alone and {both:.2f} for both. "
        f"By that measure the genes {verdict} the clinic: {_signed(gain.value, gain.lower, gain.upper)}."
    ]


def combined_notes(result: ValidationAnalysis) -> Iterator[Note]:
    yield from result.clinic.notes if isinstance(result, SignatureAnalysis) and result.model.genes else ()
    if result.model.combined and not result.side_by_side and isinstance(result, SignatureAnalysis):
        text = "The combined model was not tested, as no other cohort has its variables. Do not rely on it yet."
        yield Note("combined_untested", text, "serious")
    off = [f"{name} ({ratio:.2f})" for each in result.side_by_side.values() for name, ratio in each.miscalibrated(BOTH)]
    if off:
        text = f"The combined risks are off in some cohorts. Observed over expected: {listing(off)}."
        yield Note("combined_miscalibrated", text, "serious")


def combined_summary(result: ValidationAnalysis) -> dict[str, Any]:
    if not (model := result.model.combined):
        return {}
    by_role = {role.replace("-", "_"): found.overall for role, found in result.side_by_side.items()}
    return {"combined": {"variables": model.names, "gene_weight": model.both.gene_weight, **by_role}}


def combined_methods(result: ValidationAnalysis) -> str:
    if not (model := result.model.combined):
        return ""
    fitted = isinstance(result, SignatureAnalysis) and (
        f"We combined the score with {joined(model.names)} in a ridge-penalised {result.outcome.REGRESSION}, fitted to "
        f"the {model.patients:,} training patients with complete data. Measurements entered as piecewise-linear "
        "curves, and stages and grades as levels, both shrunk towards a trend. The score's weight was its posterior "
        "mean among positive values, from cross-validated scores. This step too was repeated in every fold."
    )
    return prose(
        fitted or f"The model's equation with {joined(model.names)} was applied without refitting.",
        result.side_by_side
        and "The clinical variables alone, the genes alone and both were compared on the same patients, with paired "
        "intervals.",
    )


def add_combined(page: "Page", result: ValidationAnalysis) -> None:
    if not (model := result.model.combined):
        return
    page.section("Genes with the clinic")
    page.text(combined_methods(result))
    for role, found in result.side_by_side.items():
        page.heading(f"In {_WHERE[role]}")
        _add_comparison(page, result, role, found)
    page.heading("The equation")
    _add_equation(page, result, model)


def _add_comparison(page: "Page", result: ValidationAnalysis, role: Role, found: SideBySide) -> None:
    table, outcome, name = found.table, result.outcome, f"{role}_combined"
    key, at = outcome.METRIC.key, outcome.at(result.options.horizon)
    labels = {key: capitalised(outcome.METRIC.name), GAIN: "Gain of both over it"} | {
        own: outcome.MEASURES[own].label.format(at=at) for own in ("brier", "observed_over_expected")
    }
    rows = table.sort_values("cohort", key=lambda cohort: cohort != POOLED, kind="stable").to_dict("records")
    shown = pd.DataFrame(
        {"cohort": row["cohort"], "model": _NAMES[row["model"]], "samples": row["samples"], "events": row["events"]}
        | {label: _cell(row, own) for own, label in labels.items() if table[own].notna().any()}
        for row in rows
    )
    caption = "The three models on the patients who have all the variables, with 95% intervals. The gains are paired."
    page.table(name, table, caption, shown, whole=True)
    if len(points := found.calibration()):
        points = styled(points.assign(cohort=points.pop("model").map(_NAMES)), _STYLES, "cohort", grouping="Model")
        caption = f"Calibration of each model's risk{at} over all cohorts, with 95% intervals."
        page.show(Figure(f"{name}_calibration", "plot_calibration", points, caption))
    if len(benefit := found.net_benefit()):
        benefit = styled(benefit.assign(model=benefit["model"].map(_NAMES)), _STYLES, "model")
        caption = f"Decision curves for acting on each model's risk{at}, with the 95% band of both."
        page.show(Figure(f"{name}_decision", "plot_decision_curve", benefit, caption))


def _add_equation(page: "Page", result: ValidationAnalysis, model: CombinedModel) -> None:
    calibration = result.model.calibration
    assert calibration
    with_genes = result.model.predicts_alone is not False
    equation = model.both if with_genes else model.clinic
    terms = [f"{equation.intercept:.4f}", *(f"effect of {name}" for name in model.names)]
    terms += [f"{equation.gene_weight:.4f} \N{MULTIPLICATION SIGN} {GENE_SCORE}"] * with_genes
    baselines = {name: float(equation.risks(np.zeros(1), calibration, name, None)[0]) for name in equation.baselines}
    page.text(
        prose(
            not with_genes and "The genes did not beat chance, so predict leaves them out of the combined score.",
            f"combined_score = {' + '.join(terms)}.",
            with_genes
            and "That column of predict is the gene score in SDs from the centre of the patient's platform: that of "
            "the training data, or of the reference.",
            calibration.describe_risk(baselines),
        )
    )
    effects = model.table(equation)
    caption = (
        "The effect of each value. A measurement's effect follows straight lines between these values, and is level "
        "beyond them. A substage that is not listed has its stage's effect."
    )
    page.show(Table("combined_equation", effects, caption))
    if len(nomogram := _nomogram(result, effects, equation)):
        caption = "Read each variable's points on the top scale, add them, and read the total on the lower scales."
        caption += " The risk is that over all the training platforms." * (len(baselines) > 1)
        page.show(Figure("combined_nomogram", "plot_nomogram", nomogram, caption))


def _nomogram(result: ValidationAnalysis, effects: pd.DataFrame, equation: Equation) -> pd.DataFrame:
    calibration, by_variable = result.model.calibration, effects.groupby("variable", sort=False)["effect"]
    spans = by_variable.max() - by_variable.min()
    if not (calibration and (unit := spans.max() / 100) > 1e-6):
        return pd.DataFrame()
    points, total = (effects["effect"] - by_variable.transform("min")) / unit, spans.sum() / unit
    rows: list[tuple[str, str, float]] = [("Points", str(mark), mark) for mark in range(0, 101, 10)]
    rows += zip(effects["variable"], effects["value"], points, strict=True)
    rows += [("Total points", str(x), 100 * x / total) for x in range(0, int(total) + 1, 20 * int(total // 250 + 1))]
    places = np.linspace(0, 100, 1001)
    scores = equation.intercept + by_variable.min().sum() + places / 100 * spans.sum()
    risks = equation.risks(scores, calibration, None, None)
    name = f"Risk{result.outcome.at(calibration.horizon)}"
    rows += [(name, f"{x:.0%}", float(np.interp(x, risks, places))) for x in _RISKS if risks[0] <= x <= risks[-1]]
    return pd.DataFrame(rows, columns=["scale", "label", "position"])


def _cell(row: Mapping[Any, Any], key: str) -> str:
    numbers = row[key], row[f"{key}_lower"], row[f"{key}_upper"]
    if np.isnan(numbers[0]):
        return ""
    return (
        _signed(*numbers)
        if key == GAIN
        else f"{numbers[0]:.3f}"
        if key == "brier"
        else interval(*numbers).replace("95% interval ", "")
    )


def _signed(value: float, lower: float, upper: float) -> str:
    return f"{value:+z.3f}" + (f" ({lower:+z.3f} to {upper:+z.3f})" if lower < upper else "")
