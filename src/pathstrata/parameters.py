"""The parameters of the two methods. Each is also a command-line flag, and a preset is a set of their values."""

from typing import Any, ClassVar, Literal, Self, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pathstrata.errors import InputError, listing

Scale: TypeAlias = Literal["log", "log-ratio", "linear", "ratio", "counts"]
Collapse: TypeAlias = Literal["mean", "geometric"]
ScoreMethod: TypeAlias = Literal["faime", "ssgsea", "singscore", "zscore", "gsva"]
Adjustment: TypeAlias = Literal["holm", "bh", "none"]
Preset: TypeAlias = Literal["default", "paper"]

DEFAULT_GENE_SETS = "reactome"
DEFAULT_MIN_SIZE = 5


class Parameters(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    PAPER: ClassVar[dict[str, Any]] = {}

    preset: Preset = Field("default", description="'paper' follows the published method exactly")
    seed: int = Field(0, ge=0, description="seed of every random draw")
    min_size: int = Field(DEFAULT_MIN_SIZE, ge=1, description="fewest measured genes in a pathway that is tested")
    max_size: int = Field(500, ge=0, description="most measured genes in a pathway that is tested; 0 for no limit")

    @classmethod
    def resolve(cls, preset: Preset = "default", **overrides: Any) -> Self:
        """The preset's values, with the given ones in their place."""
        given = {name: value for name, value in overrides.items() if value is not None}
        try:
            return cls(preset=preset, **((cls.PAPER if preset == "paper" else {}) | given))
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise InputError(f"Unknown parameter {name!r}. Choose from: {listing(cls.model_fields, 40)}.") from None
            raise InputError(f"--{name.replace('_', '-')} cannot be {problem['input']!r}. {problem['msg']}.") from None


class SubtypeParameters(Parameters):
    PAPER: ClassVar[dict[str, Any]] = {
        "min_size": 1,
        "max_size": 0,
        "max_missing": 0.05,
        "pathway_p": 0.01,
        "pathway_adjustment": "bh",
        "max_pathways": 0,
    }

    k: int | None = Field(None, ge=2, le=50, description="number of subtypes; by default, that of the known labels")
    max_missing: float = Field(0.2, ge=0, le=1, description="drop features missing in more than this share of samples")
    top_percent: float = Field(10, gt=0, lt=100, description="feature genes: this percentage with the largest variance")
    sensitivity_percents: tuple[float, ...] = Field(
        (15, 20), description="other percentages to repeat the enrichment with"
    )
    enrichment_test: Literal["ease", "fisher"] = Field("ease", description="test of enrichment in feature genes")
    pathway_p: float = Field(0.05, gt=0, le=1, description="signature pathways have an adjusted P of at most this")
    pathway_adjustment: Adjustment = Field("none", description="multiple-testing adjustment of the pathways' P")
    max_pathways: int = Field(10, ge=0, description="keep at most this many signature pathways; 0 for no limit")
    cluster_on: Literal["measured", "feature"] = Field(
        "measured", description="cluster on all of a pathway's measured genes, or on its feature genes alone"
    )
    null_sets: int = Field(1000, ge=0, le=100_000, description="random gene sets per pathway, in the null for its ARI")
    null_pairs: int = Field(
        10_000, ge=100, le=1_000_000, description="random gene pairs that set the co-expression limit"
    )
    coexpression_percentile: float = Field(99.5, gt=0, le=100, description="percentile of |r| that is that limit")
    tree_depth: int = Field(3, ge=1, description="most pathways on a path through the decision tree")
    horizon: float = Field(
        10, gt=0, description="time at which survival is quoted: years, if the time column names its unit"
    )
    screen_p: float = Field(
        0.1, gt=0, le=1, description="univariate Cox P below which a gene may enter the compact model"
    )
    entry_p: float = Field(0.05, gt=0, le=1, description="P to enter the compact model")
    removal_p: float = Field(0.05, gt=0, le=1, description="P to leave the compact model")


class SignatureParameters(Parameters):
    PAPER: ClassVar[dict[str, Any]] = {
        "min_size": 1,
        "max_size": 0,
        "collapse": "geometric",
        "combine": "combat",
        "pathway_p": 1e-3,
        "pathway_adjustment": "holm",
        "gene_p": 1e-7,
        "gene_adjustment": "holm",
        "max_genes": 0,
        "rank_by": "z",
    }

    collapse: Collapse = Field("mean", description="mean over the probes of a gene")
    combine: Literal["stratify", "combat"] = Field(
        "stratify", description="add up the evidence of each cohort, or merge the cohorts with ComBat first"
    )
    method: ScoreMethod = Field("faime", description="pathway score")
    alpha: float | None = Field(None, ge=0, le=50, description="FAIME's rate of decay (1), or ssGSEA's exponent (0.25)")
    pathway_p: float = Field(
        0.05,
        gt=0,
        le=1,
        description="selected pathways have an adjusted P below this; paper, for a class: 1e-45",
    )
    pathway_adjustment: Adjustment = Field("none", description="multiple-testing adjustment of the pathways' P")
    gene_p: float = Field(
        0.05,
        gt=0,
        le=1,
        description="selected genes have an adjusted P below this; paper, for a class: 1e-45",
    )
    gene_adjustment: Adjustment = Field("none", description="multiple-testing adjustment of the candidate genes' P")
    max_genes: int = Field(100, ge=0, description="keep at most this many genes; 0 for no limit")
    rank_by: Literal["z", "z-spread"] = Field(
        "z-spread",
        description="order of the genes for --max-genes: by z, or by z shrunk for genes that vary little",
    )
    folds: int = Field(5, ge=2, le=100, description="folds of the held-out estimate, when there is one cohort")
    permutations: int = Field(199, ge=19, le=100_000, description="reruns on shuffled outcomes, to test that estimate")


class DiagnosisParameters(SignatureParameters):
    PAPER: ClassVar[dict[str, Any]] = SignatureParameters.PAPER | {"pathway_p": 1e-45, "gene_p": 1e-45}
