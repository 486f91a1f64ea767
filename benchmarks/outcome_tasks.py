"""Real tasks with several classes or a number, their outer folds, and R's glmnet on those."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from signature_tasks import DATA

import pathstrata as ps

CLASSES = {
    "colorectal CMS": ("cohorts/crc_tcga_cms", "cms"),
    "glioma histology": ("collection/glioma_tcga_gbmlgg_panel", "histology"),
    "childhood sarcomas*": ("cohorts/srbct_khan2001", "subtype"),
    "bladder immune phenotype*": ("collection/bladder_imvigor210_panel", "immune_phenotype"),
    "breast subtype*": ("collection/breast_metabric_panel", "subtype"),
}
NUMBERS = {
    "colorectal purity": ("cohorts/crc_tcga_cms", "purity"),
    "breast age, SCAN-B": ("collection/breast_scanb_400", "age"),
    "glioma age": ("collection/glioma_tcga_gbmlgg_panel", "age"),
    "breast tumour size": ("collection/breast_metabric_panel", "size"),
    "leukaemia age*": ("collection/aml_tcga_laml", "age"),
    "breast age, TCGA*": ("collection/breast_tcga_brca_panel", "age"),
    "cervix age*": ("collection/cervix_tcga_cesc_panel", "age"),
    "breast nodes*": ("collection/breast_metabric_panel", "nodes"),
}
FOLDS, ALPHAS = 5, (1, 0.1, 0)
_FEWEST, _SMALL, _MOST = 6, 100, 600

_GLMNET = """
    suppressMessages(library(glmnet)); a <- commandArgs(TRUE); y <- scan(a[2], quiet = TRUE); train <- seq_along(y)
    x <- t(matrix(readBin(a[1], "double", file.size(a[1]) / 8), nrow = as.integer(a[3])))
    set.seed(1); fold <- order(order(y, runif(length(y)))) %% 5 + 1
    for (alpha in as.numeric(a[-(1:4)])) {
        # With more genes than samples, the default path of a ridge ends before its best penalty.
        fit <- cv.glmnet(x[train, ], y, family = a[4], alpha = alpha, foldid = fold, nlambda = 40,
                         lambda.min.ratio = if (alpha == 0) 1e-4 else 0.01)
        cat(min(fit$cvm), predict(fit, x[-train, ], s = "lambda.min", type = "response"), "\\n")
    }
"""


@dataclass(frozen=True)
class Task:
    """The cohort's one clinical column is `y`."""

    name: str
    cohort: ps.Cohort

    @classmethod
    def read(cls, name):
        folder, column = (CLASSES | NUMBERS)[name]
        cohort = ps.read_cohort(DATA / folder)
        y = cohort.clinical[column]
        y = y.where(y.index.isin(y.dropna().sample(min(_MOST, y.count()), random_state=2027).index))
        # glmnet's inner folds need a few samples of each class.
        kept = y.map(y.value_counts()) >= _FEWEST if name in CLASSES else y.notna()
        whole = ps.Cohort(cohort.expression, y.to_frame("y"), name="cohort", scale="log", keep_symbols=True)
        return cls(name, whole.subset(kept.to_numpy()))

    @property
    def y(self):
        """Classes are numbered in the order of their names."""
        y = self.cohort.clinical["y"]
        return pd.factorize(y, sort=True)[0] if self.name in CLASSES else y.to_numpy(float)

    @property
    def folds(self):
        """Repeats x samples. Small cohorts get two repeats."""
        rng, count = np.random.default_rng(2027), len(self.y)
        return [np.argsort(np.lexsort((rng.random(count), self.y))) % FOLDS for _ in range(2 if count < _SMALL else 1)]

    def held_out(self, predict):
        """Repeats x samples x any further axes, from a function of which samples are held out."""
        return np.array(
            [
                np.concatenate([predict(fold == n) for n in range(FOLDS)])[np.argsort(np.argsort(fold, kind="stable"))]
                for fold in self.folds
            ]
        )

    def glmnet(self, cache):
        """Repeats x samples x mixing x outputs. The first mixing is that of least inner error, then come `ALPHAS`."""
        file = Path(cache, "".join(filter(str.isalnum, self.name)) + ".npy")
        if not file.exists():
            np.save(file, self.held_out(self._glmnet))
        return np.load(file)

    def _glmnet(self, held):
        x = self.cohort.expression.T
        x = np.nan_to_num(np.where(x.isna(), x[~held].mean(), x))
        with tempfile.TemporaryDirectory() as folder:
            np.vstack([x[~held], x[held]]).tofile(f"{folder}/x")
            np.savetxt(f"{folder}/y", self.y[~held])
            Path(folder, "fit.R").write_text(_GLMNET)
            family = "multinomial" if self.name in CLASSES else "gaussian"
            command = ["Rscript", "fit.R", "x", "y", *map(str, (x.shape[1], family, *ALPHAS))]
            lines = subprocess.run(command, check=True, capture_output=True, cwd=folder).stdout.splitlines()
        found = np.array([line.split() for line in lines], float)
        predictions = found[[found[:, 0].argmin(), *range(len(ALPHAS))], 1:]
        return predictions.reshape(len(predictions), -1, held.sum()).transpose(2, 0, 1)
