"""A signature that can be stored, and that scores new samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field, SerializeAsAny, model_validator

from pathstrata.arrays import Floats, empty_rows
from pathstrata.data.cohort import Cohort, as_cohort
from pathstrata.data.gene_sets import locate_genes
from pathstrata.data.stored import FEWEST_TO_STANDARDISE, Record, StoredModel, coverage_note, model_values
from pathstrata.dataset.quality import flag_samples
from pathstrata.errors import InputError, listing
from pathstrata.notes import Note
from pathstrata.outcomes.base import OutcomeSpec, stored_outcome
from pathstrata.outcomes.calibration import UNLIKE, Calibration, Predictions, median_split, prediction_columns
from pathstrata.parameters import Collapse
from pathstrata.signatures.platforms import PerOutput, Platform, distances
from pathstrata.signatures.scores import FrozenScale, shared_reference, signature_scores

_FAR_OUT = 2.5  # times the distance at which a sample is still alike


class SignatureGene(Record):
    gene: str
    weight: PerOutput
    mean: float | None = None
    sd: float | None = Field(None, gt=0)
    pathways: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Assessment(Predictions):
    platform: Platform | None = None  # the training platform that the data are like, if that set groups and risks


class SignatureModel(StoredModel):
    """A weighted sum of standardised genes. Higher is worse, or more like the class.

    It is the `model` of a `find_signature` result, and what `load_model` gives for its `model.json`.

    Attributes
    ----------
    name : str
    weights : pandas.Series
        By gene.
    survival, target : tuple
        What it was made to predict: the names of the endpoints, or the column and the value of the class.
    signal : bool or None
        Whether it beat chance on held-out samples, if that is known.
    standardise : {"frozen", "cohort"}
        A frozen model uses each gene's training mean and SD. Otherwise they come from the cohort being scored.

    Examples
    --------
    >>> import pathstrata as ps
    >>> model = ps.load_model("lung-prognosis-43")
    >>> len(model.weights), model.survival, model.standardise
    (43, ('os',), 'cohort')
    """

    model_config = ConfigDict(extra="allow")  # the fields of a further kind of outcome

    kind: Literal["signature"] = "signature"
    survival: tuple[str, ...] = ()
    target: tuple[str, str] | None = None
    signal: bool | None = None
    standardise: Literal["frozen", "cohort"] = "cohort"
    collapse: Collapse = "mean"
    genes: tuple[SignatureGene, ...]
    pathways: dict[str, float] = Field(default_factory=dict)
    calibration: SerializeAsAny[Calibration] | None = None
    platforms: tuple[Platform, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _with_its_outcome(cls, stored: Any) -> Any:
        """The kind of outcome says which further keys there are, and which calibration."""
        if not isinstance(stored, dict):
            return stored
        own = spec.model_dump() if (spec := stored_outcome(stored)) else {}
        if unknown := set(stored) - set(cls.model_fields) - set(own):
            raise ValueError(f"it has the unknown keys {listing(sorted(unknown))}")
        if spec and isinstance(stored.get("calibration"), dict):
            own["calibration"] = spec.CALIBRATION.model_validate(stored["calibration"])
        return stored | own

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        numbers = [gene.weight for gene in self.genes]
        numbers += [number for each in self.platforms for number in (each.score_centre, each.score_sd)]
        if set(map(np.shape, numbers)) - {(len(names),) if (names := self.output_names) else ()}:
            raise ValueError("each weight, score_centre and score_sd needs one number for each output")
        if self.standardise == "frozen" and self.genes:
            if not self.platforms or not self.calibration or any(None in (gene.mean, gene.sd) for gene in self.genes):
                raise ValueError("a frozen model needs a calibration, platforms, and each gene's mean and sd")
            if not all(
                len(p.means) == len(self.genes) and self.calibration.is_baseline(p.survival) for p in self.platforms
            ):
                raise ValueError("each platform needs a mean per gene and a survival per time")
        return self

    @property
    def outcome_spec(self) -> OutcomeSpec | None:
        """What it was made to predict, if that is known."""
        return stored_outcome(dict(self))

    @property
    def output_names(self) -> tuple[str, ...]:
        """The name of each of its scores, if it has several."""
        return spec.output_names if (spec := self.outcome_spec) else ()

    @property
    def gene_names(self) -> list[str]:
        return [gene.gene for gene in self.genes]

    @property
    def weight_matrix(self) -> Floats:
        """Outputs x genes."""
        return np.array([gene.weight for gene in self.genes], float).reshape(-1, len(self.output_names) or 1).T

    @property
    def weights(self) -> "pd.Series[float]":
        """By gene or, with several outputs, by output and gene."""
        levels = [self.output_names, self.gene_names]
        index = pd.MultiIndex.from_product(levels, names=["output", "gene"]) if self.output_names else self.gene_names
        return pd.Series(self.weight_matrix.ravel(), index, float, "weight")

    def predict(self, cohort: Cohort | pd.DataFrame, reference: Cohort | pd.DataFrame | None = None) -> pd.DataFrame:
        """Score samples, and give each a group and a risk where those are valid.

        A frozen model's score is the same alone as in a batch. Its group and risk need data like the training data,
        or a reference. Any other model is relative to the reference or, without one, to the samples themselves, and
        gives no risk.

        Parameters
        ----------
        cohort : Cohort or DataFrame
            The samples. A table has genes in rows.
        reference : Cohort or DataFrame, optional
            Ten or more typical patients, measured like the samples.

        Returns
        -------
        DataFrame
            A row per sample: `sample`, `score`, `group`, `risk`, a `note` where those are empty, `genes_used`, and a
            `flag` for outliers and duplicates. `attrs["notes"]` has the caveats.

        Examples
        --------
        >>> import pathstrata as ps
        >>> table = ps.load_model("lung-prognosis-43").predict(ps.demo_cohort())
        >>> table["group"].value_counts().to_dict()
        {'low': 64, 'high': 64}
        """
        cohort, basis = as_cohort(cohort), None if reference is None else as_cohort(reference)
        if not self.genes:
            raise InputError(
                "This model has no genes, as none passed the thresholds. Its report shows how near they came."
            )
        table, spec = cohort.gene_values(self.collapse), self.outcome_spec
        notes = list(dict.fromkeys(self.coverage(each) for each in (cohort, basis) if each))
        if basis or self.standardise == "cohort":
            _require_enough(basis or cohort)
        found = self.assess(table, basis.gene_values(self.collapse) if basis else None)
        no_group = self.calibration.NO_GROUP_BY_REFERENCE if basis and self.calibration else UNLIKE
        if self.output_names and not self.calibration:
            no_group = "several scores give a group only with --standardise frozen"
        reasons = [~found.is_scored, np.isnan(found.group)], ["too few of the model's genes are measured", no_group]
        predictions = pd.DataFrame(
            {
                "sample": cohort.samples,
                **(spec.table(found) if spec else prediction_columns(found)),
                "note": np.select(*reasons, ""),
                "genes_used": np.sum(~np.isnan(model_values(table, self.gene_names)), axis=0),
                "flag": flag_samples(cohort.expression).to_numpy(),
            }
        )
        predictions.attrs["notes"] = (*notes, *self._notes(found, cohort, basis))
        return predictions

    def coverage(self, cohort: Cohort) -> Note:
        """Say how many of the genes a cohort has. Too few are refused."""
        values = model_values(cohort.gene_values(self.collapse), self.gene_names)
        return coverage_note(cohort.name, int(np.sum(~empty_rows(values))), len(self.genes))

    def assess(
        self,
        table: pd.DataFrame,
        reference: pd.DataFrame | None = None,
        horizon: float | None = None,
        *,
        trust: bool = False,
    ) -> Assessment:
        """The numbers behind `predict`, for genes x samples tables. `trust` takes them to be like training data."""
        names, weights = self.gene_names, self.weight_matrix
        values, present = model_values(table, names), locate_genes(names, table.index) >= 0
        known = values if reference is None else model_values(reference, names)
        if self.standardise == "cohort" or self.calibration is None:
            score = signature_scores(weights, values, present, None, known)
            typical = signature_scores(weights, shared_reference(known, values), present, None)
            return Assessment(score, median_split(score, typical), np.full(score.shape, np.nan))

        mean, sd = np.array([(gene.mean, gene.sd) for gene in self.genes], dtype=float).T
        scale = FrozenScale(mean, sd, np.array([platform.levels for platform in self.platforms]))
        score, nearest = signature_scores(weights, values, present, scale), None
        if reference is not None:
            shared = present & ~empty_rows(known)
            own = signature_scores(weights, np.where(shared[:, None], values, np.nan), shared, scale)
            typical = signature_scores(weights, known, shared, scale)
            relative = self.calibration.relative(own, typical)
            group = self.calibration.groups_by_reference(relative, own, typical)
        else:
            apart = [platform.distance(table, values, sd) for platform in self.platforms]
            if not (trust or min(apart) <= 1):
                return Assessment(score, np.full(len(score), np.nan), np.full(score.shape, np.nan))
            nearest = self.platforms[int(np.argmin(apart))]
            centred = score - signature_scores(weights, nearest.levels[:, None], present, scale) - nearest.score_centre
            relative = centred / np.where(nearest.score_sd, nearest.score_sd, np.nan)
            if not trust:
                relative[distances((values - nearest.levels[:, None]) / sd[:, None]) > _FAR_OUT * nearest.reach[0]] = (
                    np.nan
                )
            group = self.calibration.groups(relative)
        baselines = [(platform.samples, platform.survival) for platform in ([nearest] if nearest else self.platforms)]
        return Assessment(score, group, self.calibration.risk(relative, baselines, horizon), nearest)

    def _notes(self, found: Assessment, cohort: Cohort, reference: Cohort | None) -> Iterator[Note]:
        if self.calibration is None:
            basis = reference or cohort
            text = (
                f"Scores and groups are relative to the {len(basis.samples):,} samples of {basis.name}: this model "
                "standardises each gene within a cohort, and gives no absolute risk."
            )
            yield Note("cohort_standardised", text, "caveat")
        if self.signal is False:
            yield Note("no_signal", "This model did not beat chance on held-out samples.", "serious")
        if self.calibration is None or (spec := self.outcome_spec) is None:
            return
        if found.platform:
            text = f"The data are like those of {found.platform.name} in training, which set the groups and risks."
            yield Note("like_training", text)
        if found.platform or reference:
            yield from self.calibration.notes(str(spec.primary), found, reference.name if reference else None)
        else:
            text = (
                f"Scores can be compared within one platform only. These data are {UNLIKE}. The reference may be "
                f"these same samples, if they are {FEWEST_TO_STANDARDISE} or more typical patients."
            )
            yield Note("unlike_training", text, "serious")


def _require_enough(cohort: Cohort) -> None:
    if len(cohort.samples) < FEWEST_TO_STANDARDISE:
        raise InputError(
            f"The {len(cohort.samples)} samples of {cohort.name} are too few to standardise with. Give --reference "
            f"with {FEWEST_TO_STANDARDISE} or more samples measured in the same way."
        )
