"""The parameters of finding a signature, and of judging one."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from pathstrata.parameters import Adjustment, Collapse, OneOf, Parameters, PathwayParameters, ScoreMethod
from pathstrata.registry import LEARNERS


class ValidationParameters(Parameters):
    """How a signature is judged. Each field is a keyword of `validate`.

    `ValidationParameters.model_fields` has each one's meaning and default, as does `pathstrata validate --help`.

    Attributes
    ----------
    seed, folds : int
        Those of cross-validation.
    random_signatures : int
        How many to compare with.
    horizon : float or None
        The time at which risk is judged. By default it follows from the follow-up.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.ValidationParameters(horizon=5).random_signatures
    1000
    """

    seed: int = Field(0, ge=0, description="seed of every random draw")
    folds: int = Field(5, ge=2, le=100, description="folds of cross-validation, when there is one cohort")
    random_signatures: int = Field(1000, ge=0, le=10_000, description="random signatures to compare with")
    horizon: float | None = Field(
        None,
        gt=0,
        description="time at which risk is judged, in years if the unit is known; by default, from follow-up",
    )


class SignatureParameters(ValidationParameters, PathwayParameters):
    """How a signature is found and judged. Each field is a keyword of `find_signature`.

    `SignatureParameters.model_fields` has each one's meaning and default, as does `pathstrata signature --help`.

    Attributes
    ----------
    preset : {"default", "paper"}
    collapse, combine
        How probes become genes, and how cohorts are put together.
    method, alpha, min_size, max_size
        The pathway scores.
    test, pathway_p, pathway_adjustment, pathway_share
        The selection of pathways.
    gene_p, gene_adjustment, gene_share, max_genes, rank_by
        The selection of their genes.
    weights, ridge, standardise
        The score.
    seed, folds, repeats, permutations, random_signatures, horizon
        How it is judged.

    Examples
    --------
    >>> import pathstrata as ps
    >>> paper = ps.SignatureParameters.resolve("paper", max_genes=50)
    >>> paper.weights, paper.max_genes
    ('sign', 50)
    """

    PAPER: ClassVar[dict[str, Any]] = {
        "min_size": 1,
        "max_size": 0,
        "collapse": "geometric",
        "combine": "combat",
        "test": "published",
        "pathway_p": 1e-3,
        "pathway_adjustment": "holm",
        "pathway_share": 0,
        "gene_p": 1e-7,
        "gene_adjustment": "holm",
        "gene_share": 0,
        "max_genes": 0,
        "rank_by": "z",
        "weights": "sign",
        "standardise": "cohort",
    }

    collapse: Collapse = Field("mean", description="mean over the probes of a gene")
    combine: Literal["stratify", "combat"] = Field(
        "stratify", description="add up the evidence of each cohort, or merge the cohorts with ComBat first"
    )
    method: ScoreMethod = Field("faime", description="pathway score")
    alpha: float | None = Field(None, ge=0, le=50, description="FAIME's rate of decay (1), or ssGSEA's exponent (0.25)")
    test: Literal["residual", "published"] = Field(
        "residual", description="a score test on residuals, which takes --adjust; or the Cox score test and Welch's t"
    )
    pathway_p: float = Field(
        1, gt=0, le=1, description="selected pathways have an adjusted P below this; paper, for a class: 1e-45"
    )
    pathway_adjustment: Adjustment = Field("none", description="multiple-testing adjustment of the pathways' P")
    pathway_share: float = Field(0.2, ge=0, le=1, description="selected pathways have this share of the largest |z|")
    gene_p: float = Field(
        1, gt=0, le=1, description="selected genes have an adjusted P below this; paper, for a class: 1e-45"
    )
    gene_adjustment: Adjustment = Field("none", description="multiple-testing adjustment of the candidate genes' P")
    gene_share: float = Field(0.33, ge=0, le=1, description="selected genes have this share of the greatest strength")
    max_genes: int = Field(100, ge=0, le=2000, description="keep at most this many genes; 0 for no limit")
    rank_by: Literal["z", "shrunk"] = Field(
        "shrunk", description="a gene's strength: |z|, or |z| shrunk if it varies little or few samples have it"
    )
    weights: Annotated[str, OneOf(LEARNERS)] = Field(
        "ridge", description="the learner: share the weight among correlated genes, or give each gene +1 or -1"
    )
    ridge: float = Field(10, gt=0, description="the ridge penalty, added to the diagonal of the genes' correlation")
    standardise: Literal["frozen", "cohort"] = Field(
        "frozen", description="score with the training means and SDs, or with those of the cohort being scored"
    )
    repeats: int = Field(5, ge=1, le=100, description="times that those folds are drawn")
    permutations: int = Field(199, ge=19, le=10_000, description="reruns on shuffled outcomes, to test that estimate")
