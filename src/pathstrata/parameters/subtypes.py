"""The parameters of subtyping."""

from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from pathstrata.parameters import Adjustment, OneOf, PathwayParameters
from pathstrata.registry import CLUSTERERS


class SubtypeParameters(PathwayParameters):
    """How subtypes are found and described. Each field is a keyword of `find_subtypes`.

    `SubtypeParameters.model_fields` has each one's meaning and default, as does `pathstrata subtypes --help`.

    Attributes
    ----------
    preset : {"default", "paper"}
    keep_normal, batch, max_missing, top_percent, min_features
        The samples and the feature genes.
    clustering, k, max_k, null_draws, groups_p, resamples, seed
        The subtypes, their number and their stability.
    min_size, max_size, enrichment_test, pathway_p, pathway_adjustment, max_pathways, sensitivity_percents
        The signature pathways.
    cluster_on, null_sets, null_pools, null_pairs, coexpression_percentile, tree_depth
        How each of those pathways is described.
    horizon, screen_p, entry_p, removal_p, compact_repeats
        Survival, and its compact model.

    Examples
    --------
    >>> import pathstrata as ps
    >>> ps.SubtypeParameters().clustering, ps.SubtypeParameters.resolve("paper").clustering
    ('kmeans', 'vote')
    """

    PAPER: ClassVar[dict[str, Any]] = {
        "clustering": "vote",
        "keep_normal": True,
        "min_size": 1,
        "max_size": 0,
        "max_missing": 0.05,
        "pathway_p": 0.01,
        "pathway_adjustment": "bh",
        "max_pathways": 0,
        "min_features": 1,
        "null_sets": 1000,
        "null_pools": "published",
        "compact_repeats": 0,
    }

    clustering: Annotated[str, OneOf(CLUSTERERS)] = Field(
        "kmeans", description="k-means on the feature genes, or a vote among the signature pathways' trees"
    )
    k: int | None = Field(
        None, ge=2, le=50, description="number of subtypes; else k-means tests for it, and the vote counts the labels"
    )
    max_k: int = Field(
        20, ge=2, le=50, description="most subtypes that are tested for; past 8 only if the data ask for it"
    )
    null_draws: int = Field(199, ge=99, le=100_000, description="data sets without groups, in each null for k")
    groups_p: float = Field(0.05, ge=0.01, le=0.5, description="P at which groups beat one cloud, and a continuum")
    resamples: int = Field(500, ge=20, le=10_000, description="subsamples that are clustered to measure stability")
    keep_normal: bool = Field(False, description="cluster samples of normal tissue too; never with --survival")
    batch: str = Field(
        "auto",
        description="clinical column of batches to even out before k-means; auto finds one that shapes the data, "
        "none leaves all",
    )
    max_missing: float = Field(0.2, ge=0, le=1, description="drop features missing in more than this share of samples")
    top_percent: float = Field(10, gt=0, lt=100, description="feature genes: this percentage with the largest variance")
    min_features: int = Field(50, ge=1, description="fewest feature genes, where the percentage would give fewer")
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
    null_sets: int = Field(199, ge=0, le=100_000, description="random gene sets per pathway, in each null for its ARI")
    null_pools: Literal["both", "published"] = Field(
        "both", description="draw those sets from the published pool alone, or from genes of like variance too"
    )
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
    compact_repeats: int = Field(
        4,
        ge=0,
        le=100,
        description="rounds of 5-fold cross-validation of the compact model; fewer past 500 patients",
    )
