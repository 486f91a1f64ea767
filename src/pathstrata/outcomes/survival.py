"""Survival: the time to an event, which may be censored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, Values, known_quantile
from pathstrata.data.cohort import Cohort
from pathstrata.data.endpoints import Endpoint
from pathstrata.errors import InputError
from pathstrata.notes import Note
from pathstrata.outcomes.calibration import Calibration, above, as_groups
from pathstrata.outcomes.exhibits import (
    Exhibit,
    Figure,
    Surroundings,
    Table,
    cox_exhibits,
    styled,
    styles,
    survival_figure,
    survival_table,
)
from pathstrata.outcomes.metrics import (
    ADDED_VALUE_MEASURES,
    SIGNIFICANCE,
    CohortMetrics,
    Measure,
    Measures,
    Metric,
    Performance,
    Scored,
    Setting,
    estimate_text,
)
from pathstrata.outcomes.pooling import forest
from pathstrata.outcomes.risk import RISK_MEASURES, RiskOutcome
from pathstrata.outcomes.survival_calibration import SurvivalCalibration, time_span
from pathstrata.stats.accuracy import Status, sorted_uno_concordance
from pathstrata.stats.cox import CoxFit, fit_cox, plain_fit
from pathstrata.stats.cox_screen import cox_scores
from pathstrata.stats.estimate import NOT_ESTIMABLE, UNBOUNDED, Estimate, chi_square_p, heterogeneity, normal_p
from pathstrata.stats.kaplan_meier import LogRank, SurvivalByGroup, survival_by_group
from pathstrata.stats.regression import Regression, cox_regression
from pathstrata.stats.survival_data import SurvivalData
from pathstrata.wording import count, joined, p_phrase, prose

SCORE = "score (per SD)"
_BASELINE_TIMES = 40
_STEEPEST_SLOPE = 5
_USUAL_HORIZONS = (0.25, 0.5, 1, 2, 3, 5)
_TIME_STEPS = np.array([0.25, 0.5, 0.75, 1, 1.25, 1.5, 2])  # of the horizon, for the AUC over time
_MOST_TRAINING_CURVES = 3
_CUT_OFF = "The cut-off is a median score, and was not searched for."


@dataclass(frozen=True, eq=False)
class SurvivalDetail:
    """Of one cohort's first pass: the curves of the high and low group, and the Cox model with the covariates."""

    groups: SurvivalByGroup | None
    adjusted: CoxFit | None
    calibration: pd.DataFrame | None


class Survival(Endpoint, RiskOutcome):
    """An endpoint as the outcome of a signature."""

    METRIC = Metric("c_index", "C-index", 0.5)
    EFFECT = Metric("hazard_ratio", "hazard ratio", 1, " per SD of the score")
    ADDED_VALUE = Metric("hazard_ratio_adjusted", "adjusted hazard ratio", 1)
    MEASURES: ClassVar[Mapping[str, Measure]] = {
        "samples": Measure("Samples"),
        "events": Measure("Events"),
        "c_index": Measure("Harrell's C"),
        "hazard_ratio": Measure("Hazard ratio per SD", is_ratio=True),
        "p_value": Measure("P", needs_independence=True),
        "heterogeneity_p": Measure("Heterogeneity P", blank=""),
        "hazard_ratio_beyond_proliferation": Measure("Hazard ratio given proliferation", is_ratio=True),
        "hazard_ratio_adjusted": Measure("Hazard ratio given {covariates}", is_ratio=True),
        **ADDED_VALUE_MEASURES,
        "uno_c": Measure("Uno's C{at}"),
        "auc_at_horizon": Measure("AUC{at}"),
        **RISK_MEASURES,
        "hazards_test_p": Measure("Proportional hazards P"),
        "log_rank_p": Measure("Log-rank P of the groups", blank="", needs_independence=True),
    }
    IS_OF_PATIENT = True
    GUIDELINE = "remark"
    HIGHER_MEANS = "worse"
    REGRESSION = "Cox model"
    COEFFICIENT = Metric("hazard_ratio", "hazard ratio", 1)
    PAIRS = "patients"

    @property
    def response(self) -> Floats:
        return self.event

    @property
    def identifier(self) -> Floats:
        return self.time

    def ordering(self, strata: Ints | None = None, usable: Bools | None = None) -> SurvivalData:
        return SurvivalData.sort(self.time, self.event, strata, usable)

    def status(self, horizon: float | None) -> Status | None:
        return Status.at(self.time, self.event, horizon) if horizon else None

    # Checks

    def require_learnable(self, cohorts: Sequence[Cohort]) -> None:
        if not self.known.any():
            raise InputError(f"No training cohort has the endpoint {self.name!r}. {cohorts[0].column_hint()}")
        super().require_learnable(cohorts)

    @classmethod
    def are_comparable(cls, parts: Sequence[Self]) -> bool:
        return len({part.in_years for part in parts if part.events}) == 1

    # Learning

    def residuals(self, covariates: Floats) -> Floats:
        """Martingale residuals: events less those that a Cox model of the covariates expects; 0 where unknown."""
        data, residuals = self.ordering(), np.zeros(len(self.time))
        if data.event.any():
            residuals[data.order] = plain_fit(covariates[data.order], data)[1].martingale_residuals()
        return residuals

    def coefficients(self, x: Floats, strata: Ints | None = None) -> Floats:
        data = self.ordering(strata)
        return plain_fit(x[data.order], data)[0] if data.event.any() else np.zeros(x.shape[1])

    def regression(self, x: Floats, strata: Ints, prior_sd: Floats) -> Regression:
        return cox_regression(x, self.ordering(strata), prior_sd)

    def published_test(self, values: Values, used: Bools, arrangements: Ints) -> tuple[Floats, Floats]:
        """The score test of a Cox model."""
        samples = arrangements[:, used]
        data = self.take(np.sort(samples[0])).ordering()
        return cox_scores(values, data, np.flatnonzero(used), np.argsort(samples, axis=1).take(data.order, axis=1))

    def horizon(self, wanted: float | None) -> float | None:
        """Else the longest of the customary times, up to five years, at which a third of the patients are followed."""
        if not self.events or wanted:
            return wanted if self.events else None
        longest = float(np.nanquantile(self.time, 2 / 3))
        if not self.in_years or longest < _USUAL_HORIZONS[0]:
            return float(f"{np.nanmedian(self.time):.2g}") or None
        return max(horizon for horizon in _USUAL_HORIZONS if horizon <= longest)

    def calibrate(self, held_out: Floats, fitted: Floats, strata: Ints, horizon: float | None) -> Calibration:
        rows = ~np.isnan(held_out[:, 0]) & self.known
        known = self.take(rows)
        grid = np.linspace(0, known.time.max(initial=0), _BASELINE_TIMES + 1)[1:].round(6)
        centre, spread = known.centre_and_spread(held_out[rows, 0])
        return SurvivalCalibration(
            new_scores=(centre, spread) if spread > 0 else (0, 1),
            slope=known._slope(held_out[rows, 0], strata[rows]),
            cut_off=super().calibrate(held_out, fitted, strata, horizon).cut_off,
            horizon=horizon,
            in_years=self.in_years,
            median_time=float(np.median(known.time)) if rows.any() else None,
            times=() if horizon is None else tuple(np.union1d(grid, [horizon])),
        )

    def risk_from(self, score: Floats, new: Floats, horizon: float | None) -> Floats:
        slope = self._slope(score)
        baseline = self.baseline_survival(slope * score, np.array([min(horizon or np.inf, self.time.max(initial=0))]))
        return np.asarray(1 - baseline ** np.exp(slope * new))

    def _slope(self, score: Floats, strata: Ints | None = None) -> float:
        return float(np.clip(self.coefficients(score[:, None], strata)[0], 0, _STEEPEST_SLOPE))

    def baseline_survival(self, predictor: Floats, times: Floats) -> Floats:
        """Breslow's estimate at a predictor of 0; NaN beyond the follow-up."""
        data = self.ordering()
        if not len(data.time):
            return np.full(len(times), np.nan)
        _, first, stop = data.risk_sets()
        jumps = (stop - first) / np.cumsum(np.exp(predictor[data.order]))[stop - 1]
        return np.where(times <= data.time.max(), np.exp(-((data.time[first] <= times[:, None]) @ jumps)), np.nan)

    # Evaluation

    def measure(self, scored: Scored, setting: Setting) -> Measures:
        """`z` is the score test of a Cox model."""
        fit, data = self._cox_model(scored, pd.DataFrame()), self.ordering(scored.fold)
        score, variance = cox_scores(scored.per_sd.T, data, data.order, np.arange(len(data.order))[None])
        measures: Measures = {
            "c_index": self.discrimination(scored.score, scored.fold),
            "hazard_ratio": _log_ratio(fit),
            "z": Estimate(float(score.item() / np.sqrt(variance.item())), 1, UNBOUNDED),
            "hazards_test": Estimate(float(fit.proportional_hazards()["chi2"].iloc[0]), np.nan, UNBOUNDED),
        }
        if gain := self.gain_over_covariates(scored, setting):
            measures |= gain | {"hazard_ratio_adjusted": _log_ratio(self._adjusted_model(scored, setting))}
        if setting.is_evidence and setting.proliferation is not None:
            fit = self._cox_model(scored, pd.DataFrame({"proliferation": setting.proliferation}))
            measures["hazard_ratio_beyond_proliferation"] = _log_ratio(fit)
        if setting.is_evidence and setting.horizon:
            measures |= self.risk_measures(scored, setting.horizon) | self._horizon_measures(scored, setting.horizon)
        return measures

    def _horizon_measures(self, scored: Scored, horizon: float) -> Measures:
        """Ranking by a fixed time. Nothing is estimable once the follow-up has ended."""

        def auc_at(time: float) -> Estimate:
            status = self.status(time)
            return status.auc(scored.score[:, 0], scored.fold) if status else NOT_ESTIMABLE

        measures: Measures = {("auc_at_time", float(time)): auc_at(time) for time in (_TIME_STEPS * horizon).round(9)}
        uno = sorted_uno_concordance(self.ordering(scored.fold), scored.score[:, 0], horizon)
        return measures | {"uno_c": uno if self.status(horizon) else NOT_ESTIMABLE, "auc_at_horizon": auc_at(horizon)}

    def _cox_model(self, scored: Scored, covariates: pd.DataFrame, rows: Bools | slice = slice(None)) -> CoxFit:
        """These samples are the `rows` of those scored."""
        # The score goes last, so that it is the one dropped if it only repeats a covariate.
        score = pd.DataFrame({SCORE: scored.per_sd[rows, 0]})
        design = pd.concat([covariates.reset_index(drop=True), score], axis=1)
        return fit_cox(design, self.time, self.event, strata=scored.fold[rows])

    def _adjusted_model(self, scored: Scored, setting: Setting) -> CoxFit:
        rows = setting.adjustable
        complete = self.take(rows)
        terms = complete.adjusted_for(setting.covariates[rows], scored.per_sd[rows])[0]
        return complete._cox_model(scored, terms, rows)

    def detail(self, passes: Sequence[Scored], setting: Setting) -> SurvivalDetail:
        first, adjusted = passes[0], None
        groups = None if np.isnan(first.group).all() else self._by_group(first.group)
        if first.has_folds:  # the usual tests would take the folds to be independent
            groups = groups and replace(groups, log_rank=LogRank(np.nan, 0, np.nan))
        elif self.take(setting.adjustable).events:
            adjusted = self._adjusted_model(first, setting)
        return SurvivalDetail(groups, adjusted, self.calibration_table(first, setting))

    def _by_group(self, group: Floats) -> SurvivalByGroup:
        return survival_by_group(self.time, self.event, as_groups(group))

    def pooling_weight(self, measure: str) -> float | None:
        return None if measure.startswith("hazard_ratio") else super().pooling_weight(measure)

    def tests(self, cohorts: Sequence[CohortMetrics], measures: Measures) -> dict[str, float]:
        chi2, ratio = (
            pd.Series([each.measures["hazards_test"].value for each in cohorts]).dropna(),
            measures["hazard_ratio"],
        )
        # The Wald P goes with the interval beside it; the score test stands in where the ratio is infinite.
        tests = {"p_value": float(normal_p(ratio.value / ratio.se))} if ratio.se > 0 else {}
        tests["hazards_test_p"] = chi_square_p(chi2.sum(), len(chi2))
        if len(cohorts) == 1:
            groups = cohorts[0].detail.groups
            return tests | {"log_rank_p": groups.log_rank.p_value if groups else np.nan}
        ratios = [each.measures["hazard_ratio"] for each in cohorts]
        value, se = np.array([[ratio.value, ratio.se] for ratio in ratios]).T[..., None]
        i_squared, p_value = heterogeneity(value / se**2, 1 / se**2)
        return tests | {"i_squared": i_squared[0], "heterogeneity_p": p_value[0]}

    # Words

    def frequency(self) -> str:
        return f"{self.events:,} events in {self.known.sum():,} patients"

    def size(self, numbers: Mapping[str, float]) -> str:
        return f"{count(int(numbers.get('samples', 0)), 'patient')}, {self.information(int(numbers.get('events', 0)))}"

    def information(self, events: int) -> str:
        return count(events, "event")

    def lacking(self) -> str:
        return "no event"

    def at(self, horizon: float | None) -> str:
        return f" at {time_span(horizon, self.in_years)}" if horizon else ""

    def further_findings(self, numbers: Mapping[str, float]) -> str:
        if "hazard_ratio_beyond_proliferation" not in numbers:
            return ""
        ratio = estimate_text(numbers, "hazard_ratio_beyond_proliferation")
        return f"Adjusted for how fast the cells divide (proliferation), its hazard ratio per SD is {ratio}."

    def caveats(self, held_out: Performance, validation: Performance) -> list[Note]:
        notes = super().caveats(held_out, validation)
        if (p_value := (validation.overall or held_out.overall).get("hazards_test_p", 1)) <= SIGNIFICANCE:
            text = (
                f"The score's effect changes with time (proportional hazards {p_phrase(p_value)}), so its hazard ratio "
                "is an average over the follow-up. See the AUC over time."
            )
            notes.append(Note("non_proportional_hazards", text, "serious"))
        if self.name.lower() != "os":
            text = (
                "Competing events, such as death from another cause, are not modelled. If they count as censoring in "
                "your data, the absolute risks are too high."
            )
            notes.append(Note("competing_events", text, "caveat"))
        return notes

    def describe_test(self, published: bool, covariates: str) -> str:
        if published:
            return "the score test of a univariable Cox model (Efron's ties)"
        terms = f"of {covariates}" if covariates else "without covariates"
        return f"a score test on the martingale residuals of a Cox model {terms}"

    def describe_measures(self, evidence: Sequence[CohortMetrics], horizon: float | None, covariates: str) -> str:
        def has(measure: str) -> bool:
            return any(each.has(measure) for each in evidence)

        timed = [
            ("uno_c", "Uno's C (Uno et al. 2011)"),
            ("auc_at_horizon", "the time-dependent AUC"),
            ("brier", "the Brier score"),
            ("brier", "calibration"),
            ("brier", "net benefit (Vickers and Elkin 2006)"),
        ]
        found, curves = [words for measure, words in timed if has(measure)], [e for e in evidence if e.detail.groups]
        tested = any(each.role == "validation" and each.detail.groups.log_rank.df for each in curves)
        return prose(
            "We report Harrell's C-index (Harrell et al. 1982) and the hazard ratio per SD of the score from a Cox "
            "model (Efron's ties), with 95% confidence intervals and a test of proportional hazards (Grambsch and "
            "Therneau 1994).",
            curves
            and "The groups were shown as Kaplan-Meier "
            f"curves{', and in validation compared by the log-rank test' if tested else ''}.",
            found
            and f"At {time_span(horizon, self.in_years)}, we estimated {joined(found)}, weighting by the inverse "
            "probability of censoring.",
            has("hazard_ratio_adjusted")
            and f"Multivariable Cox models adjusted the score for {covariates}, in patients with complete data.",
            has("hazard_ratio_beyond_proliferation")
            and "The hazard ratio was also adjusted for proliferation, the mean z-score of the Hallmark E2F target "
            "and G2/M checkpoint genes (Liberzon et al. 2015).",
        )

    def describe_pooling(self) -> str:
        return (
            "Over cohorts, C-indices were pooled with weights by events, and hazard ratios by fixed-effect inverse "
            "variance, with Cochran's Q for heterogeneity."
        )

    # Tables and figures

    def tally(self) -> dict[str, int]:
        return {f"events of {self.name}": self.events}

    def characteristics(self) -> Iterator[dict[str, Any]]:
        if known := self.known.sum():
            yield {"level": "known", "samples": known, "share": known / len(self.time)}
            yield {"level": "events", "samples": self.events, "share": self.events / len(self.time)}
            yield {"level": f"follow-up in {self.unit}", "samples": known, "median": self.median_follow_up}

    def overview(self, cohorts: "pd.Categorical[Any]") -> Iterator[Exhibit]:
        if self.events:
            groups = survival_by_group(self.time, self.event, cohorts)
            table = survival_table(groups, self, styles("cohort", cohorts.categories), "Cohort")
            yield survival_figure(f"cohorts_{self.name}", table, "Each cohort's own survival.")

    def by_pathway(
        self, combined: Mapping[str, Floats], single: Mapping[str, Floats], labels: Mapping[str, str]
    ) -> Iterator[Exhibit]:
        together, alone = (
            {name: self._by_group(above(score, known_quantile(score[self.known]))) for name, score in scores.items()}
            for scores in (combined, single)
        )
        tests = [(name, split.log_rank.p_value) for name, split in (together | alone).items()]
        yield Table(f"pathway_log_rank_{self.name}", pd.DataFrame(tests, columns=["pathway", "p_value"]))
        caption = "Pathway scores combined with their signs, and split at the median."
        yield self._panels(f"combined_pathways_{self.name}", together, caption)
        caption = f"The strongest {len(single)} of {len(labels):,} selected pathways, split at the median."
        yield self._panels(f"single_pathways_{self.name}", {labels[name]: own for name, own in alone.items()}, caption)

    def exhibits(self, name: str, performance: Performance, around: Surroundings) -> Iterator[Exhibit]:
        if performance.role == "training":
            splits = {each.cohort: each.detail.groups for each in performance.cohorts if each.detail.groups}
            if splits and around.cohorts > _MOST_TRAINING_CURVES:
                yield self._panels(f"{name}_survival", splits, f"Each training cohort. {_CUT_OFF}")
            return
        yield from forest(name, performance, around, "Hazard ratio per SD")
        aucs = performance.curve("auc_at_time", "time")
        if aucs["estimate"].notna().any():
            caption = f"The AUC for {self.label} by each time, with the 95% band over all cohorts."
            yield Figure(
                f"{name}_auc",
                "plot_auc_over_time",
                styled(aucs, around.cohort_styles, "cohort", unit=self.unit),
                caption,
            )
        event = "death" if self.name.lower() == "os" else f"an event ({self.label})"
        yield from self.risk_figures(
            name, performance, around, f"{event} within {time_span(around.horizon, self.in_years)}"
        )

    def cohort_exhibits(self, name: str, title: str, metrics: CohortMetrics, around: Surroundings) -> Iterator[Exhibit]:
        detail, in_panels = metrics.detail, metrics.role == "training" and around.cohorts > _MOST_TRAINING_CURVES
        if detail.groups and not in_panels:
            yield survival_figure(name, self._halves(detail.groups), f"The high and the low group. {_CUT_OFF}", title)
        if detail.adjusted:
            caption, forest = f"Multivariate Cox model of {self.label}.", metrics.role == "validation"
            yield from cox_exhibits(f"{name}_adjusted", detail.adjusted, caption, forest=forest, title=title)

    def by_arm(self, patients: pd.DataFrame, effects: pd.DataFrame, treatment: str) -> Iterator[Exhibit]:
        terms = effects["group"].astype(str) + ": " + effects["arm"] + " vs " + effects["reference"]
        table = effects[["hazard_ratio", "lower", "upper", "p_value"]].assign(term=terms)
        yield Figure("treatment_forest", "plot_forest", table, f"The effect of {treatment} within each group.")
        looks = styles("class", patients["arm"].cat.categories)
        for group in patients["group"].cat.categories:
            own = patients[rows := (patients["group"] == group).to_numpy()]
            arms = pd.Categorical(own["arm"]).remove_unused_categories()
            curves = survival_by_group(self.time[rows], self.event[rows], arms, own["stratum"].to_numpy())
            table, caption = survival_table(curves, self, looks, treatment), "By treatment, without any adjustment."
            yield survival_figure(f"treatment_{group}", table, caption, f"Group {group}")

    def _panels(self, name: str, splits: Mapping[str, SurvivalByGroup], caption: str) -> Figure:
        """A small Kaplan-Meier plot for each split into high and low."""
        table = pd.concat({title: self._halves(split) for title, split in splits.items()}, names=["panel", None])
        caption += " Bands are 95% intervals, and P is the log-rank test's."
        return Figure(name, "plot_survival_panels", table.droplevel(1).reset_index(), caption)

    def _halves(self, split: SurvivalByGroup) -> pd.DataFrame:
        return survival_table(split, self, {"low": "low", "high": "high"}, "Score")


def _log_ratio(fit: CoxFit) -> Estimate:
    return Estimate(float(fit.table["coef"].iloc[-1]), float(fit.table["se"].iloc[-1]), UNBOUNDED)
