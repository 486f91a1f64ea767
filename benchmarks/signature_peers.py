"""Other ways to build a signature. Each takes a split and returns the held-out samples' scores.

They get every advantage: each gene wherever it was measured, a penalty tuned by cross-validation in the
training data, and a held-out cohort standardised on its own samples.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd


def standardised(cohort, basis):
    values, known = cohort.expression, basis.expression
    return values.sub(known.mean(axis=1), axis=0).div(known.std(axis=1).replace(0, np.nan), axis=0)


def matrices(split):
    """Training and held-out samples x genes, with 0 where a gene is missing, and the training outcomes."""
    train = pd.concat([standardised(cohort, cohort) for cohort in split.training], axis=1).dropna(how="all")
    basis = split.training[0] if split.held_out.name == split.training[0].name else split.held_out
    held = standardised(split.held_out, basis).reindex(train.index)
    outcome = pd.concat([cohort.clinical.assign(cohort=cohort.name) for cohort in split.training], ignore_index=True)
    return train.fillna(0).to_numpy().T, held.fillna(0).to_numpy().T, outcome


def elastic_net_logistic(split):
    """R's glmnet, as scikit-learn's solver takes minutes on data this wide."""
    x, held, outcome = matrices(split)
    code = """
        suppressMessages(library(glmnet)); set.seed(1); a <- commandArgs(TRUE); y <- scan(a[2], quiet = TRUE)
        x <- t(matrix(readBin(a[1], "double", file.size(a[1]) / 8), nrow = as.integer(a[3]))); train <- seq_along(y)
        fit <- cv.glmnet(x[train, ], y, family = "binomial", alpha = 0.5, nfolds = 5)
        cat(predict(fit, x[-train, ], s = "lambda.min"))
    """
    with tempfile.TemporaryDirectory() as folder:
        np.vstack([x, held]).tofile(f"{folder}/x")
        np.savetxt(f"{folder}/y", outcome["event"])
        Path(folder, "fit.R").write_text(code)
        command = ["Rscript", f"{folder}/fit.R", f"{folder}/x", f"{folder}/y", str(x.shape[1])]
        return np.array(subprocess.run(command, check=True, capture_output=True).stdout.split(), dtype=float)


CLASS_PEERS = {"elastic-net logistic": elastic_net_logistic}
