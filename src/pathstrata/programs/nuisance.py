"""Programs that tell of the sample and not of the tumour: its depth, the patient's sex, or another tissue in it."""

import numpy as np
import pandas as pd

from pathstrata.arrays import Bools, Floats
from pathstrata.data.gene_sets import locate_genes
from pathstrata.programs.discovery import Programs
from pathstrata.stats.geometry import mean_centred, product, row_variance, unit_columns

_LEADING = 20  # genes
_FEWEST_MARKERS = 5
# Genes of a mature tissue that a biopsy may take in. Fat, smooth muscle, vessels and immune cells are left out: they
# are a tumour's own surroundings, and part of published subtypes.
_TISSUES = {
    "skeletal muscle": "ACTA1 ACTN2 ATP2A1 CASQ1 CKM CMYA5 COX6A2 CSRP3 KLHL41 LDB3 MB MYBPC1 MYH1 MYH2 MYH7 MYL1 MYL2 "
    "MYOT NEB NRAP PYGM SLN TCAP TNNC1 TNNC2 TNNI2 TNNT3 TTN XIRP2",
    "skin or mucosa": "CALML5 CRNN DCD DSC1 DSG1 DSG3 FLG FLG2 IVL KRT1 KRT2 KRT4 KRT5 KRT6A KRT6B KRT10 KRT13 KRT14 "
    "KRT16 KRTDAP LGALS7 LORICRIN SBSN SPRR1A SPRR1B SPRR2A SPRR2G SPRR3",
    "red blood cells": "AHSP ALAS2 CA1 EPB42 GYPA GYPB HBA1 HBA2 HBB HBD HBG1 HBG2 HBM SLC4A1",
    "liver": "AHSG ALB ALDOB AMBP APOA1 APOA2 APOB APOC3 APOH CYP2E1 FGA FGB FGG GC HP HPX HRG ORM1 PLG SERPINC1 TTR",
    "exocrine pancreas": "AMY2A CEL CELA2A CELA3A CELA3B CLPS CPA1 CPA2 CPB1 CTRB1 CTRB2 CTRC GP2 PLA2G1B PNLIP "
    "PNLIPRP1 PRSS1 PRSS2 SYCN",
}
_MOST_LOST = 1 / 3  # of what its leading genes gain
_LEAST_SKEW = -0.3  # a tissue that most of the samples express is the tumour's own
_DIFFUSE = 4  # the kurtosis of weights that single out no genes
_WITH_ABUNDANCE, _CLOSELY = 0.3, 0.7  # correlations
_FEWEST_FOR_A_LEVEL, _NEARLY_ALL = 200, 0.8  # genes
_ALIKE = 0.7  # the interquartile range of slopes whose mean is 1


def nuisance_of(programs: Programs, values: Floats, is_sex_gene: Bools) -> list[tuple[str, str]]:
    """Per program, its kind (`sex`, `depth`, `contamination`, or empty) and the grounds for that.

    `values` is every gene x the samples of the largest cohort that shaped the programs.
    """
    scores = unit_columns(mean_centred(programs.activities[programs.fitted].T).T)
    changes, levels = product(values, scores), values.mean(axis=1, dtype=np.float64)
    contrast = unit_columns(mean_centred(product(values.T, levels - levels.mean())[None]).T)[:, 0]
    scales, found = np.maximum(row_variance(values), 1e-12) ** 0.25, []
    for (_, weights), score, change in zip(programs.weights.items(), scores.T, changes.T, strict=True):
        leading = weights.nlargest(_LEADING).index
        follows = np.abs(change) >= _CLOSELY * scales**2 * np.sqrt(len(score))
        # Among men alone, a gene of Y may follow any program, but it does not lead one.
        if np.any((follows & is_sex_gene)[np.argsort(-np.abs(change))[:_FEWEST_MARKERS]]):
            found.append(("sex", "genes of the sex chromosomes"))
        elif (tissue := _tissue(leading)) and _is_added(score, change):
            found.append(("contamination", tissue))
        elif (
            abs(contrast @ score) >= _CLOSELY
            and np.mean(weights**4) < _DIFFUSE
            and _follows_abundance(score, change, levels, scales)
        ):
            found.append(("depth", "it moves genes by their abundance"))
        else:
            found.append(("", ""))
    return found


def common_level(values: Floats) -> Floats | None:
    """Each sample's mean over centred genes, if nearly all of them follow it, as where depth was never evened out.

    No program can show that, since samples are centred to find them. Depth moves all genes alike, and the immune cells
    behind a panel of their genes do not.
    """
    variance, level = row_variance(values), values.mean(axis=0, dtype=np.float64)
    if np.sum(variance > 0) < _FEWEST_FOR_A_LEVEL or not level.std():
        return None
    slopes = product(values, level - level.mean())[variance > 0] / (level.var() * len(level))
    r, spread = slopes * level.std() / np.sqrt(variance[variance > 0]), np.ptp(np.quantile(slopes, [0.25, 0.75]))
    return level if np.mean(r >= _WITH_ABUNDANCE) >= _NEARLY_ALL and spread <= _ALIKE else None


def _tissue(leading: pd.Index) -> str | None:
    hits = {tissue: np.sum(locate_genes(markers.split(), leading) >= 0) for tissue, markers in _TISSUES.items()}
    return max(hits, key=lambda tissue: hits[tissue]) if max(hits.values()) >= _FEWEST_MARKERS else None


def _is_added(score: Floats, change: Floats) -> bool:
    """Another tissue adds its genes to some samples. A tumour that takes on its look loses genes of its own too."""
    ordered = np.sort(change)
    lost, gained = -ordered[: _LEADING // 2].mean(), ordered[-_LEADING // 2 :].mean()
    return bool(lost < _MOST_LOST * gained and np.sum(score**3) * np.sqrt(len(score)) > _LEAST_SKEW)


def _follows_abundance(score: Floats, change: Floats, levels: Floats, scales: Floats) -> bool:
    """Depth moves genes by their level. They must have levels at either end, and not from the program itself."""
    ends = [levels + change * score[side].mean() for side in (score < 0, score >= 0)]
    unit = unit_columns(mean_centred(np.array([change / scales, *(pd.Series(end).rank() for end in ends)])).T)
    low, high = unit[:, 0] @ unit[:, 1:]
    have_levels = min(end.std() for end in ends) > np.std(ends[1] - ends[0])
    return bool(have_levels and low * high > 0 and min(abs(low), abs(high)) >= _WITH_ABUNDANCE)
