"""When a patient may be called: a group and a risk need evidence that the sample is like what places the cut-off."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathstrata.arrays import Bools, Floats, empty_rows, rows_with_gaps
from pathstrata.data.gene_sets import locate_genes
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, model_values
from pathstrata.dataset.comparability import Likeness, column_means, compare_with_reference
from pathstrata.outcomes.calibration import Calibration, Calls, Predictions, above, median_split
from pathstrata.outcomes.self_placing import SelfPlacing, are_centred
from pathstrata.signatures.platforms import Platform
from pathstrata.signatures.references import Position, Reference, score_shift
from pathstrata.signatures.score_range import ScoreRange
from pathstrata.signatures.scores import FrozenScale, shared_reference, signature_scores

if TYPE_CHECKING:
    from pathstrata.signatures.model import SignatureModel

TOO_FEW_GENES = "too few of the model's genes are measured"
_STRAY = "this sample is unlike the training data: check its quality and scale"
_STRAY_FROM_REFERENCE = "this sample is unlike the reference: check its quality and scale"
_UNLIKE_REFERENCE = "unlike the reference: give one that was measured and scaled like the samples"
_BEYOND_REFERENCE = "unlike the reference: many scores lie far beyond its own, as after a shift in the model's genes"
_SMALL_REFERENCE = f"the reference has under {FEWEST_TO_STANDARDISE} usable samples that are alike and that vary"


@dataclass(frozen=True, eq=False)
class Assessment(Predictions):
    """`reason` says why a sample has no group. The cut-off is that of a training `platform`, or else `placed_by` a
    reference's scores or labels. `relative` are the scores that a risk follows from, even where it is withheld."""

    platform: Platform | None = None
    reason: NDArray[np.str_] = field(default_factory=lambda: np.array(""))
    placed_by: Literal["scores", "labels"] | None = None
    relative: Floats | None = None

    def withheld(self, samples: Bools | bool, reason: str | NDArray[np.str_]) -> Assessment:
        """The first reason that a sample is given stays."""
        new = samples & (self.reason == "") & np.ones(len(self.group), bool)
        group, risk = np.where(new, np.nan, self.group), np.where(new[:, None], np.nan, self.risk)
        return replace(self, group=group, risk=risk, reason=np.where(new, reason, self.reason))


@dataclass(frozen=True, eq=False)
class Caller:
    """A model on a genes x samples table. `horizon` is the time that risk is wanted at."""

    model: "SignatureModel"
    table: pd.DataFrame
    horizon: float | None

    def by_training(self, trust: bool = False) -> Assessment:
        """For a frozen model. `trust` takes the samples to be like the nearest training platform."""
        model, score, (nearest, found) = self.model, self._frozen_scores(self._values), self.nearest_platform
        assert model.calibration
        if not (trust or found.batch <= 1):
            return _uncalled(score).withheld(True, model.calibration.UNLIKE)
        relative = self._relative(score, nearest)
        calls = model.calibration.calls(relative, [(nearest.samples, nearest.survival)], self.horizon)
        called = _called(score, calls.group, calls.risk, platform=nearest, relative=relative)
        called = called.withheld((calls.reason != "") & (np.isnan(calls.group) | (not trust)), calls.reason)
        return called.withheld(np.isnan(called.group) | ~(trust | found.is_alike), _STRAY)

    def by_reference(self, reference: pd.DataFrame, member: Floats | None = None) -> Assessment:
        """`member` has the reference's outcomes, such as 1 for the class and 0 for the rest, and NaN for none."""
        model, known = self.model, model_values(reference, self.model.gene_names)
        score, own, theirs = self._scores_with(known)
        kind = spec.CALIBRATION if (spec := model.outcome_spec) else Calibration
        if not model.calibration and (model.output_names or issubclass(kind, SelfPlacing)):
            return _uncalled(score).withheld(True, f"a {kind.GIVES} needs --standardise frozen")
        if not model.genes or rows_with_gaps(score).all():
            return _uncalled(score)
        weights, landmarks = model.weight_matrix[0], [gene for each in model.platforms for gene in each.landmarks]
        compared = compare_with_reference(self.table, reference, model.gene_names, landmarks, np.sign(weights))
        used = compared.typical & ~rows_with_gaps(theirs)
        if used.sum() < min(FEWEST_TO_STANDARDISE, 0.8 * len(used)) or not theirs[used].std(axis=0).all():
            return _uncalled(score).withheld(True, _SMALL_REFERENCE)
        if not compared.likeness.batch <= 1:
            return _uncalled(score).withheld(True, _UNLIKE_REFERENCE)

        values = shared_reference(known, self._values)[:, used]
        position = self._position(reference.loc[:, used])
        level_sd = max((platform.level_sd for platform in model.platforms), default=0)
        steady = compared.landmarks[:, used]
        basis = Reference(values, theirs[used, 0], steady, weights, model.pattern, position, level_sd)
        if isinstance(model.calibration, SelfPlacing):
            labels, same = (
                np.full(len(used), np.nan) if member is None else member,
                self._same_samples(reference.loc[:, used]),
            )
            calls = model.calibration.by_reference(own, theirs[used], labels[used], same)
            fault = max(replace(basis, scores=each).fault for each in theirs[used].T)
            called = self._as_placed(score, calls, fault, reference)
            return called.withheld(~compared.likeness.is_alike, _STRAY_FROM_REFERENCE)
        called = self._by_scores(score, own, theirs[used]).withheld(bool(basis.fault), basis.fault)
        if member is not None and not np.isnan(member[used]).all():
            called = self._by_labels(called, own, basis, member[used], self._same_samples(reference.loc[:, used]))
        else:
            called = called.withheld(bool(basis.fault_without_labels), basis.fault_without_labels)
        # On the training platform, nothing need depend on a reference that is unfit, or has another mix.
        is_doubtful = np.isnan(called.group).all() or (called.placed_by == "scores" and basis.is_off_centre)
        if model.calibration and is_doubtful and self._is_like_training(reference):
            called = self.by_training()
        else:
            in_range = ScoreRange.of(basis.scores).likeness(own[:, 0])
            called = called.withheld(in_range.batch > 1, _BEYOND_REFERENCE)
            called = called.withheld(~in_range.is_alike, _STRAY_FROM_REFERENCE)
        return called.withheld(~compared.likeness.is_alike, _STRAY_FROM_REFERENCE)

    @cached_property
    def nearest_platform(self) -> tuple[Platform, Likeness]:
        found = [(each, each.likeness(self.table, self._values, self.model.sds)) for each in self.model.platforms]
        nearest, by_genes = min(found, key=lambda pair: np.nan_to_num(pair[1].batch, nan=np.inf))
        own = self.model.calibration
        if isinstance(own, SelfPlacing) and are_centred(
            model_values(self.table, [*self.model.gene_names, *nearest.landmarks])
        ):
            return nearest, replace(by_genes, batch=np.inf)
        if (
            not own
            or self.model.standardise != "frozen"
            or self.model.output_names
            or (own.HAS_CLASSES and not own.classes)
        ):
            return nearest, by_genes
        relative = self._relative(self._frozen_scores(self._values), nearest)
        by_scores = ScoreRange.of_training(own.classes, nearest.samples).likeness(relative[:, 0])
        return nearest, Likeness(max(by_genes.batch, by_scores.batch), np.maximum(by_genes.samples, by_scores.samples))

    def _is_like_training(self, reference: pd.DataFrame) -> bool:
        return all(each.nearest_platform[1].batch <= 1 for each in (self, replace(self, table=reference)))

    def _as_placed(self, score: Floats, calls: Calls, fault: str, reference: pd.DataFrame) -> Assessment:
        """On the training platform, only a reference's labels can tell more than the training data do."""
        called = _called(score, calls.group, calls.risk, placed_by="labels" if calls.by_labels else "scores")
        called = called.withheld(bool(fault), fault).withheld(calls.reason != "", calls.reason)
        return self.by_training() if not calls.by_labels and self._is_like_training(reference) else called

    def _relative(self, score: Floats, platform: Platform) -> Floats:
        centred = score - self._frozen_scores(platform.levels[:, None]) - platform.score_centre
        return np.asarray(centred / np.where(platform.score_sd, platform.score_sd, np.nan))

    def _by_scores(self, score: Floats, own: Floats, theirs: Floats) -> Assessment:
        if (calibration := self.model.calibration) is None:
            return _called(score, median_split(own, theirs), np.full(score.shape, np.nan), placed_by="scores")
        relative = calibration.relative(own, theirs)
        group = calibration.groups_by_reference(relative, own, theirs)
        return _called(score, group, self._risk(relative), placed_by="scores", relative=relative)

    def _by_labels(
        self, by_scores: Assessment, own: Floats, basis: Reference, member: Floats, same: list[list[int]]
    ) -> Assessment:
        """Each sample's cut-off comes from the labels of the others. With too few, it is that `by_scores`."""
        model, everyone = self.model, basis.labelled(member)
        rows = np.arange(len(member))
        each = [basis.labelled(np.where(np.isin(rows, its), np.nan, member)) if its else everyone for its in same]
        midpoint, sd, separation, error = np.array([found.numbers for found in each]).T
        apart = (own[:, 0] - midpoint) / sd
        group, risk, relative = above(apart, 0), np.full(own.shape, np.nan), np.full(own.shape, np.nan)
        if model.calibration and (classes := model.calibration.classes):
            # Classes that are less far apart than in training give less sure risks.
            kept = np.minimum(separation / max(classes.separation, 1e-9), 1)
            risk = self._risk(relative := (model.calibration.cut_off + apart * classes.sd * kept)[:, None])
        use = ~np.isnan(midpoint)
        if not model.knows_its_scale:
            # Version 1 placed the cut-off by the scores alone, and that stands if it is within the labels' error.
            limits = np.concatenate([midpoint - 2 * error * sd, midpoint + 2 * error * sd])[:, None]
            below, over = np.split(self._by_scores(limits, limits, basis.scores[:, None]).group, 2)
            use &= (below != 0) | (over != 1)
        group, risk = np.where(use, group, by_scores.group), np.where(use[:, None], risk, by_scores.risk)
        relative = np.where(use[:, None], relative, np.nan if by_scores.relative is None else by_scores.relative)
        called = _called(by_scores.score, group, risk, placed_by="labels" if use.any() else "scores", relative=relative)
        faults = np.array([found.fault for found in each])
        for fault in set(faults.tolist()) - {""}:
            called = called.withheld(faults == fault, fault)
        return called

    def _same_samples(self, reference: pd.DataFrame) -> list[list[int]]:
        """For each sample, the reference's that have its id, or its values under another."""
        known = model_values(reference, self.model.gene_names)
        shared = ~empty_rows(known) & ~empty_rows(self._values)
        own, theirs = (np.nan_to_num(values[shared].T).round(3) for values in (self._values, known))
        places: dict[object, list[int]] = defaultdict(list)
        for number, (name, values) in enumerate(zip(reference.columns, theirs, strict=True)):
            places[name].append(number)
            places[values.tobytes()].append(number)
        return [places[name] + places[values.tobytes()] for name, values in zip(self.table.columns, own, strict=True)]

    def _position(self, reference: pd.DataFrame) -> Position:
        """By the training platform that tells it best."""
        model, found = self.model, [Position()]
        for platform, levels in zip(model.platforms, model.levels, strict=True) if model.pattern else ():
            means = column_means(model_values(reference, levels.genes).T)
            shift, error = score_shift(levels, means, model.weight_matrix[0])
            centre, sd = model.centre_and_sd(platform)
            found += [Position(shift / sd, error / sd, -centre / sd)] if sd else []
        return min(found, key=lambda each: np.nan_to_num(each.error, nan=np.inf))

    def _scores_with(self, known: Floats) -> tuple[Floats, Floats, Floats]:
        """The samples' scores; then theirs and the reference's on the genes that both have."""
        values, weights = self._values, self.model.weight_matrix
        if self.model.calibration is None or self.model.standardise == "cohort":
            score = signature_scores(weights, values, self._present, None, known)
            return score, score, signature_scores(weights, shared_reference(known, values), self._present, None)
        shared = self._present & ~empty_rows(known)
        own = self._frozen_scores(np.where(shared[:, None], values, np.nan), shared)
        return self._frozen_scores(values), own, self._frozen_scores(known, shared)

    def _frozen_scores(self, values: Floats, present: Bools | None = None) -> Floats:
        model = self.model
        means = np.array([gene.mean for gene in model.genes], dtype=float)
        scale = FrozenScale(means, model.sds, np.array([platform.levels for platform in model.platforms]))
        return signature_scores(model.weight_matrix, values, self._present if present is None else present, scale)

    def _risk(self, relative: Floats) -> Floats:
        assert self.model.calibration
        baselines = [(platform.samples, platform.survival) for platform in self.model.platforms]
        return self.model.calibration.risk(relative, baselines, self.horizon)

    @cached_property
    def _values(self) -> Floats:
        return model_values(self.table, self.model.gene_names)

    @cached_property
    def _present(self) -> Bools:
        return locate_genes(self.model.gene_names, self.table.index) >= 0


def _called(
    score: Floats,
    group: Floats,
    risk: Floats,
    platform: Platform | None = None,
    placed_by: Literal["scores", "labels"] | None = None,
    relative: Floats | None = None,
) -> Assessment:
    found = Assessment(score, group, risk, platform, placed_by=placed_by, relative=relative)
    return found.withheld(rows_with_gaps(score), TOO_FEW_GENES)


def _uncalled(score: Floats) -> Assessment:
    return _called(score, np.full(len(score), np.nan), np.full(score.shape, np.nan))
