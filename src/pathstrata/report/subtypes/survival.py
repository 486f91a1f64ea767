"""The report's sections on survival between subtypes, and on the compact Cox model."""

import math
from collections.abc import Sequence

import pandas as pd

from pathstrata.errors import listing
from pathstrata.outcomes.exhibits import cox_exhibits, survival_figure, survival_table
from pathstrata.report.page import Page
from pathstrata.report.subtypes.conclusions import group_noun
from pathstrata.report.subtypes.styles import label_styles, subtype_styles
from pathstrata.subtypes.analysis import SubtypeAnalysis, SubtypeSurvival
from pathstrata.subtypes.compact_model import FOLDS
from pathstrata.subtypes.survival import GroupSurvival
from pathstrata.wording import count, p_phrase


def add_subtype_survival(page: Page, result: SubtypeAnalysis, survival: SubtypeSurvival) -> None:
    endpoint, p = survival.endpoint, result.parameters
    page.section(f"Survival: {endpoint.name}")
    strata = " The test is stratified by cohort." if len(result.cohorts) > 1 else ""
    noun = group_noun(result)
    groupings = {noun: survival.by_subtype, "label": survival.by_label}
    titles = {noun: "part of the cut" if result.is_cut else noun, "label": str(result.labels)}
    for key, groups in groupings.items():
        if groups and len(groups.curves):
            if key == "label":
                table = survival_table(groups, endpoint, label_styles(result), titles[key])
            else:
                table = survival_table(groups, endpoint, subtype_styles(result.groups.max()), noun.capitalize())
            caption = f"Kaplan-Meier curves by {titles[key]}.{strata}"
            page.show(survival_figure(f"survival_{endpoint.name}_by_{key}", table, caption))
    rates = [
        groups.at(p.horizon).assign(by=titles[key])
        for key, groups in groupings.items()
        if groups and len(groups.curves)
    ]
    table = pd.concat(rates).astype({"group": str}).set_index("by")
    caption = f"The share without the event at {p.horizon:g} {endpoint.unit}; n/a where follow-up ends sooner."
    page.table(f"survival_{endpoint.name}_rates", table, caption)

    add_group_cox(page, f"survival_{endpoint.name}_cox", survival, result.adjust, noun)
    if len(survival.compact_model.screen):
        _add_compact_model(page, result, survival)


def add_group_cox(page: Page, name: str, survival: GroupSurvival, adjust: Sequence[str], noun: str) -> None:
    if survival.cox:
        beside = f", adjusted for {listing(adjust, 20)}" if adjust else ""
        caption = f"Cox model{beside}. For the {noun}s together, likelihood-ratio {p_phrase(survival.cox_p)}."
        page.show(*cox_exhibits(name, survival.cox, caption))


def _add_compact_model(page: Page, result: SubtypeAnalysis, survival: SubtypeSurvival) -> None:
    endpoint, p, compact = survival.endpoint, result.parameters, survival.compact_model
    screen, stepwise = compact.screen, compact.stepwise
    page.heading("Compact Cox model")
    page.file(f"compact_{endpoint.name}_steps", stepwise.steps)
    page.text(
        f"{screen['candidate'].sum():,} of the signature pathways' {len(screen):,} genes have a univariate P "
        f"below {p.screen_p:g}. "
        f"Stepwise selection (entry {p.entry_p:g}, removal {p.removal_p:g}) kept {len(stepwise.fit.table)}."
        + (" It stopped at one gene per five events." if stepwise.capped else "")
        + (
            f" {count(screen['diverged'].sum(), 'gene')} separated the events perfectly and could not be fitted."
            if screen["diverged"].any()
            else ""
        )
    )
    page.table(f"compact_{endpoint.name}_screen", screen, "Each of those genes alone in a Cox model.")
    if len(stepwise.fit.table):
        page.text(
            "These genes were chosen on the same patients, so their P values are too small and their hazard "
            "ratios too extreme."
        )
        if not math.isnan(compact.corrected_c):
            page.text(
                f"Corrected for that optimism, the C-index is {compact.corrected_c:.2f} (0.5 is chance), against "
                f"{compact.apparent_c:.2f} on the patients it was fitted to. The screen and the "
                "stepwise selection were "
                f"repeated in each fold of {count(compact.repeats, 'round')} of {FOLDS}-fold cross-validation."
            )
        page.show(*cox_exhibits(f"compact_{endpoint.name}", stepwise.fit, "Per unit of log expression."))
