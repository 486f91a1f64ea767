"""The parameters of finding a signature."""

from typing import Any, ClassVar, Literal

from pydantic import Field

from pathstrata.parameters import Adjustment, Collapse, PathwayParameters, ScoreMethod


class SignatureParameters(PathwayParameters):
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
