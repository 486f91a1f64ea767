"""Complete gene profiles to cluster."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats, Ints, rows_with_gaps
from pathstrata.data.cohort import Cohort
from pathstrata.data.features import collapse_features
from pathstrata.data.genes import current_symbol
from pathstrata.data.samples import is_normal_tissue, patient_ids
from pathstrata.dataset.duplicates import Duplicates
from pathstrata.dataset.merge import common_genes, pooled_ids
from pathstrata.errors import InputError
from pathstrata.parallel import map_blocks
from pathstrata.stats.geometry import median_centred, row_medians

# The named genes of the male-specific part of Y, its commonly measured pseudogenes, and XIST with its antisense.
_SEX_GENE = re.compile(
    r"XIST|TSIX|SRY|UTY|KDM5D|PRORY|PRY2?|DAZ[1-4]|BPY2[BC]?|CDY[12][AB]?|VCY(1B)?|LINC002(78|79|80)|FAM224[AB]"
    r"|(AMEL|DDX3|EIF1A|EIF2S3|NLGN4|PCDH11|PRK|TBL1|TGIF2L|TMSB4|TXLNG|USP9|ZF)Y(-AS1)?"
    r"|(RPS4|HSF|RBM|TSP|TTT|FAM197|FAM41A)Y\d+[A-Z]?\d?|BCORP1|GYG2P1|ANOS2P",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Profiles:
    """`values` is genes x samples. `features` counts, per cohort, the features `read` and `kept`.

    It is the one copy of the data that subtyping makes: it has single precision, and later steps change it in place.
    """

    values: Floats
    genes: pd.Index
    samples: pd.Index
    cohort_of: Ints
    features: pd.DataFrame
    sex_genes: tuple[str, ...]  # measured, but left out

    def table(self, genes: Bools) -> pd.DataFrame:
        return pd.DataFrame(self.values[genes], self.genes[genes], self.samples, copy=False)


def prepare_profiles(cohorts: Sequence[Cohort], max_missing: float, *, as_published: bool = False) -> Profiles:
    """Drop features with many gaps, give the other gaps their feature's median, and average each gene's features.

    The published method keeps the genes that tell the sexes apart, and subtracts each gene's median in each cohort.
    """
    usable = [_well_measured(cohort, max_missing) for cohort in cohorts]
    counts = [(cohort.name, len(own), own.sum()) for cohort, own in zip(cohorts, usable, strict=True)]
    symbols = [cohort.symbols.where(own) for cohort, own in zip(cohorts, usable, strict=True)]
    genes = common_genes([own.dropna().unique() for own in symbols], cohorts).rename("gene")
    left_out = np.zeros(len(genes), bool) if as_published else tells_sex(genes)
    kept, edges = genes[~left_out], np.cumsum([0, *(len(cohort.samples) for cohort in cohorts)])
    values = np.empty((len(kept), edges[-1]), np.float32)
    for cohort, own, start, stop in zip(cohorts, symbols, edges, edges[1:], strict=False):
        _fill(values[:, start:stop], cohort, kept.get_indexer(own), as_published)
    features = pd.DataFrame(counts, columns=["cohort", "read", "kept"])
    cohort_of = np.repeat(np.arange(len(cohorts)), np.diff(edges))
    return Profiles(values, kept, pooled_ids(cohorts), cohort_of, features, tuple(genes[left_out]))


def tells_sex(genes: pd.Index) -> Bools:
    """These are among the most variable genes of any cohort of both sexes, and would make the sexes its subtypes."""
    found = np.array([_SEX_GENE.fullmatch(current_symbol(gene) or gene) is not None for gene in genes])
    return np.asarray(found & (np.sum(~found) >= 2))


def repeat_samples(cohorts: Sequence[Cohort]) -> Bools:
    """The samples after a patient's first, tumour and normal apart, and after the first of three or more duplicates.

    Left in, each patient would be a tight little group.
    """
    repeats = []
    for cohort in cohorts:
        kinds = pd.DataFrame({"patient": patient_ids(cohort.clinical), "normal": is_normal_tissue(cohort.clinical)})
        duplicates = pd.Series(Duplicates(cohort.expression).groups, kinds.index)
        repeats.append(kinds.duplicated() | (duplicates.duplicated() & (duplicates.map(duplicates.value_counts()) > 2)))
    return np.concatenate(repeats)


def _well_measured(cohort: Cohort, max_missing: float) -> Bools:
    shape = len(cohort.symbols), len(cohort.samples)
    missing = np.concatenate(map_blocks(lambda rows: np.isnan(cohort.feature_rows(rows)).mean(axis=1), *shape))
    kept: Bools = (missing <= max_missing) & (missing < 1)
    if cohort.symbols[kept].isna().all():
        raise InputError(
            f"No gene of {cohort.name} is missing in {max_missing:.0%} of samples or fewer. Raise --max-missing."
        )
    return kept


def _fill(profiles: Floats, cohort: Cohort, gene_of: Ints, as_published: bool) -> None:
    """`gene_of` has each feature's row of `profiles`, or -1."""
    order = np.argsort(gene_of, kind="stable")
    edges = np.searchsorted(gene_of[order], np.arange(len(profiles) + 1))

    def fill(genes: slice) -> None:
        features = order[edges[genes.start] : edges[genes.stop]]
        block = np.ascontiguousarray(cohort.feature_rows(features))
        gappy = block[gaps := rows_with_gaps(block)]
        # The paper's 0 means "as in the reference", so it suits only ratios, and even there makes groups of the gaps.
        filling = 0 if as_published and cohort.holds_ratios else row_medians(gappy)
        block[gaps] = np.where(np.isnan(gappy), filling, gappy)
        if len(features) > genes.stop - genes.start:
            block = collapse_features(pd.DataFrame(block, copy=False), pd.Index(gene_of[features]), "mean").to_numpy()
        profiles[genes] = median_centred(block) if as_published else block

    map_blocks(fill, *profiles.shape)
