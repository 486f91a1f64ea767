"""Other ways to build a signature. Each takes a split and returns the held-out samples' scores.

They get every advantage: each gene wherever it was measured, a penalty tuned by cross-validation in the
training data, and a held-out cohort standardised on its own samples.
"""

import contextlib
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import StratifiedKFold
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

import pathstrata as ps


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


def univariate_z(x, outcome):
    screen = ps.cox_screen(x.T, outcome["time"], outcome["event"], strata=outcome["cohort"])
    return screen["z_score"].fillna(0).to_numpy()


def top_50(split):
    x, held, outcome = matrices(split)
    z = univariate_z(x, outcome)
    best = np.argsort(-np.abs(z))[:50]
    return held[:, best] @ np.sign(z[best])


def fit_path(x, y, options, alphas=None):
    """Fit ever smaller penalties, down to a twentieth of the largest or to where the fit breaks down."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if alphas is None:
            largest = CoxnetSurvivalAnalysis(n_alphas=2, alpha_min_ratio=0.9, **options).fit(x, y).alphas_[0]
            alphas = largest * np.geomspace(1, 0.05, 20)
        for count in range(len(alphas), 1, -2):
            with contextlib.suppress(ArithmeticError):
                return CoxnetSurvivalAnalysis(alphas=alphas[:count], max_iter=2000, **options).fit(x, y)
    raise ArithmeticError("no penalty could be fitted")


def penalised_cox(split, l1_ratio):
    x, held, outcome = matrices(split)
    y = Surv.from_arrays(outcome["event"] == 1, outcome["time"])
    options = {"l1_ratio": l1_ratio, "tol": 1e-5}
    path = fit_path(x, y, options)
    concordance = np.zeros(len(path.alphas_))
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(x, outcome["event"]):
        inner = fit_path(x[train], y[train], options, path.alphas_)
        time, event, cohort = outcome.iloc[test].reset_index(drop=True).pipe(lambda t: (t.time, t.event, t.cohort))
        found = [ps.concordance(time, event, risk, strata=cohort).value for risk in (x[test] @ inner.coef_).T]
        concordance[: len(found)] += found
    # The first penalty keeps no gene, which could only score 0.5.
    return held @ path.coef_[:, 1 + np.argmax(concordance[1:])]


def survival_forest(split):
    x, held, outcome = matrices(split)
    best = np.argsort(-np.abs(univariate_z(x, outcome)))[:500]
    # Times as 20 steps, since the forest's cost grows with the number of distinct times.
    steps = np.ceil(outcome["time"].rank(pct=True) * 20)
    forest = RandomSurvivalForest(300, min_samples_leaf=10, low_memory=True, random_state=0)
    return forest.fit(x[:, best], Surv.from_arrays(outcome["event"] == 1, steps)).predict(held[:, best])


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


SURVIVAL_PEERS = {
    "top 50 genes": top_50,
    "lasso": lambda split: penalised_cox(split, 1.0),
    "elastic net": lambda split: penalised_cox(split, 0.1),
    "random survival forest": survival_forest,
}
CLASS_PEERS = {"elastic-net logistic": elastic_net_logistic}
