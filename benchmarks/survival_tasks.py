"""Every shared cohort with 25 events or more, by cancer, and the splits that every method gets."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from signature_tasks import DATA

import pathstrata as ps
from pathstrata.dataset.clinic import Clinic
from pathstrata.dataset.dataset import Dataset
from pathstrata.outcomes.survival_spec import SurvivalSpec

# Each cohort's endpoint is overall survival, unless another follows its name. Of two that share patients, the first
# keeps them.
CANCERS = {
    "AML": "aml_tcga_laml aml_bullinger2004",
    "ALL": "demo:relapse",
    "bladder": "bladder_tcga_blca_panel bladder_imvigor210_panel bladder_gse1827 bladder_gse5287",
    "breast": "breast_metabric_panel breast_tcga_brca_panel breast_scanb_400 breast_nki295 breast_gse3143 "
    "breast_gse1992 breast_gse4335 breast_sotiriou2003:rfs breast_gse42568_panel:rfs",
    "cervix": "cervix_tcga_cesc_panel",
    "colorectal": "crc_tcga_coadread_panel crc_gse24549:rfs crc_gse24550:rfs",
    "glioma": "glioma_tcga_gbm glioma_tcga_gbmlgg_panel glioma_phillips glioma_freije glioma_ducray glioma_vital",
    "lung adenocarcinoma": "lung_tcga_luad lung_gse50081 lung_bhattacharjee_harvard lung_beer_michigan "
    "lung_garber_stanford",
    "lung squamous": "lung_tcga_lusc",
    "lymphoma": "dlbcl_rosenwald2002 dlbcl_lenz2008 dlbcl_alizadeh2000",
    "melanoma": "melanoma_liu2019_panel",
    "mesothelioma": "mesothelioma_tcga_meso_panel",
    "oesophagus": "oesophagus_tcga_esca_panel",
    "ovarian": "ovarian_tcga_panel ovarian_gse26712_panel ovarian_gse9891_panel ovarian_emtab386_panel",
    "pancreas": "pancreas_tcga_paad_100",
}
SET_ASIDE = ("bladder", "colorectal", "melanoma", "ovarian")  # until the defaults were fixed
DESIGNS = ("cross-validated", "each left out", "one for the others")
SPEC = SurvivalSpec(survival=("time:event",))
FEWEST_EVENTS, FOLDS = 25, 5


@dataclass(frozen=True, eq=False)
class Split:
    cancer: str
    design: str
    name: str
    training: list
    held_out: list

    @cached_property
    def dataset(self):
        """The cohorts have been through the checks for repeats already."""
        names = tuple(cohort.name for cohort in self.training)
        patients = pd.Index([f"{cohort.name}:{sample}" for cohort in self.training for sample in cohort.samples])
        return Dataset(tuple(self.training), names, SPEC, patients, {}, pd.DataFrame(columns=["cohort"]))

    @cached_property
    def clinic(self):
        return Clinic.of(self.dataset, None)

    def reference(self, held):
        """A cohort stands as its own reference, unless the rest of it was trained on."""
        return self.training[0] if self.design == DESIGNS[0] else held


def read(entry):
    name, _, endpoint = entry.partition(":")
    folder = next((path for kind in ("cohorts", "collection") if (path := DATA / kind / name).exists()), None)
    cohort = ps.read_cohort(folder) if folder else ps.demo_cohort()
    (outcome,) = SurvivalSpec(survival=(endpoint or "os",)).read(cohort)
    kept = cohort.clinical.filter(regex="^(age|stage|stage_number|grade|patient|tissue)$")
    clinical = kept.assign(time=outcome.time, event=outcome.event)
    return ps.Cohort(cohort.expression, clinical, name=name, scale="log", keep_symbols=True)


def splits_of(cancer):
    cohorts = Dataset.of([read(entry) for entry in CANCERS[cancer].split()], SPEC).cohorts
    cohorts, rng, splits = (
        [c for c in cohorts if c.clinical["event"].sum() >= FEWEST_EVENTS],
        np.random.default_rng(2027),
        [],
    )
    for cohort in cohorts:
        fold = np.argsort(np.lexsort((rng.random(len(cohort.samples)), cohort.clinical["event"]))) % FOLDS
        for n in range(FOLDS):
            splits.append(
                Split(cancer, DESIGNS[0], f"{cohort.name}-{n}", [cohort.view(fold != n)], [cohort.view(fold == n)])
            )
        if others := [other for other in cohorts if other is not cohort]:
            splits.append(Split(cancer, DESIGNS[1], f"{cohort.name}-out", others, [cohort]))
            splits.append(Split(cancer, DESIGNS[2], f"{cohort.name}-alone", [cohort], others))
    return splits
