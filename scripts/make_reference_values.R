# Rebuild tests/reference: simulated inputs, and what R makes of them. The tests then need no R.
# Needs Debian's r-cran-survival, r-cran-proc, r-cran-mclust, r-cran-riskregression, r-cran-metafor,
# r-cran-jsonlite, r-bioc-sva and r-bioc-gsva.
# Run from the root of the checkout: Rscript scripts/make_reference_values.R
suppressMessages({ library(survival); library(prodlim); library(pROC); library(sva); library(GSVA); library(jsonlite) })
set.seed(1)

save_values <- function(name, packages, values) {
  versions <- lapply(setNames(nm = c("base", packages)), function(p) as.character(packageVersion(p)))
  write_json(c(list(versions = versions), values), file.path("tests/reference", paste0(name, ".json")),
             digits = I(12), na = "null", auto_unbox = TRUE, dataframe = "columns")
}
noise <- function(rows, columns, digits = 3) matrix(round(rnorm(rows * columns), digits), rows)
each <- function(names, f) lapply(setNames(nm = names), f)

# Survival: 90 patients on 12 distinct times, in three strata. Rows are skewed, coarse or incomplete.
n <- 90
x <- noise(12, n)
x[2, ] <- round(exp(2 * x[2, ]), 3)
x[3, ] <- as.numeric(x[3, ] > 0.3)
x[4, ] <- 1000 + x[4, ] / 10
x[5, ] <- round(x[1, ] + x[6, ] + x[5, ], 3)  # a proxy that enters the stepwise model first, and leaves again
time <- pmin(ceiling(5 * rexp(n, exp(1.1 * x[1, ] + 1.1 * x[6, ] - 0.8 * x[3, ]))), 12)
event <- rbinom(n, 1, 0.7)
stratum <- sample(3, n, replace = TRUE)
x[11, sample(n, 25)] <- NA
x[12, sample(n, 2)] <- NA
y <- Surv(time, event)
tight <- coxph.control(eps = 1e-11, toler.chol = 1e-12, iter.max = 100)
cox <- function(design, ties = "efron", stratified = FALSE, ...) {
  data <- data.frame(design)
  terms <- c(names(data), if (stratified) "strata(stratum)")
  coxph(reformulate(terms, "y", env = environment()), data, ties = ties, control = tight, x = TRUE, ...)
}
variants <- function(f) each(c("efron", "breslow"), function(ties) list(plain = f(ties, FALSE), strata = f(ties, TRUE)))

screen <- variants(function(ties, stratified) {
  fits <- lapply(seq_len(nrow(x)), function(row) summary(cox(x[row, ], ties, stratified)))
  list(coef = sapply(fits, function(s) s$coefficients[1, 1]), se = sapply(fits, function(s) s$coefficients[1, 3]),
       p_wald = sapply(fits, function(s) s$coefficients[1, 5]), p_score = sapply(fits, function(s) s$sctest[["pvalue"]]))
})
multivariate <- variants(function(ties, stratified) {
  fit <- cox(t(x[c(1:4, 12), ]), ties, stratified)
  zph <- cox.zph(fit)$table
  list(coef = coef(fit), se = sqrt(diag(vcov(fit))), lower = summary(fit)$conf.int[, 3],
       log_likelihood = fit$loglik[2], zph_chi2 = zph[, "chisq"], zph_p = zph[, "p"])
})

# Stepwise search, by refitting: entry on the score test, removal on the Wald test.
chosen <- integer(0)
steps <- list()
repeat {
  start <- if (length(chosen)) coef(cox(t(x[chosen, , drop = FALSE])))
  open <- setdiff(1:10, chosen)
  entry <- sapply(open, function(row) {
    pchisq(cox(t(x[c(chosen, row), , drop = FALSE]), init = c(start, 0))$score, 1, lower.tail = FALSE)
  })
  if (min(entry) >= 0.05) break
  chosen <- c(chosen, open[which.min(entry)])
  steps <- c(steps, list(data.frame(action = "entered", term = tail(chosen, 1) - 1, p_value = min(entry))))
  repeat {
    wald <- summary(cox(t(x[chosen, , drop = FALSE])))$coefficients[, 5]
    if (max(wald) <= 0.05) break
    steps <- c(steps, list(data.frame(action = "removed", term = chosen[which.max(wald)] - 1, p_value = max(wald))))
    chosen <- chosen[-which.max(wald)]
  }
}

curve <- survfit(y ~ 1)
group <- cut(x[1, ], c(-Inf, -0.5, 0.5, Inf), labels = FALSE)
harrell <- function(risk) {
  fits <- list(plain = concordance(y ~ risk, reverse = TRUE), strata = concordance(y ~ risk + strata(stratum), reverse = TRUE))
  lapply(fits, function(fit) c(fit$concordance, sqrt(fit$var)))
}
save_values("survival", "survival", list(
  x = x, time = time, event = event, stratum = stratum, group = group,
  screen = screen, multivariate = multivariate, stepwise = do.call(rbind, steps),
  kaplan_meier = with(curve, data.frame(time, at_risk = n.risk, events = n.event, survival = surv, lower, upper)),
  log_rank = list(plain = survdiff(y ~ group)$chisq, strata = survdiff(y ~ group + strata(stratum))$chisq),
  concordance = list(continuous = harrell(x[1, ]), coarse = harrell(group))
))

# Accuracy at a horizon, with events and censoring tied to each other and to the horizon.
risk <- round(plogis(x[1, ]), 1)
scored <- riskRegression::Score(list(cbind(risk, risk)), Hist(time, event) ~ 1, data.frame(time, event), times = c(3, 7.5),
                                null.model = FALSE, cens.model = "km", conservative = TRUE)
uno <- sapply(c(3, 7.5), function(horizon) concordance(y ~ risk, reverse = TRUE, timewt = "n/G2", ymax = horizon)$concordance)
mixed <- x[1, ] * c(1, 0.2, -1)[stratum]  # a score that works in some strata only
per_sd <- sapply(1:3, function(s) summary(coxph(y[stratum == s] ~ scale(mixed[stratum == s])))$coefficients[1, c(1, 3)])
meta <- metafor::rma(per_sd[1, ], sei = per_sd[2, ], method = "FE")
save_values("horizon", c("survival", "riskRegression", "metafor"), list(
  risk = risk, mixed = mixed, horizons = c(3, 7.5), auc = scored$AUC$score$AUC, auc_se = scored$AUC$score$se,
  brier = scored$Brier$score$Brier, brier_se = scored$Brier$score$se, uno = uno,
  pooled = list(hazard_ratio = exp(meta$b[1]), hazard_ratio_lower = exp(meta$ci.lb), i_squared = meta$I2 / 100, heterogeneity_p = meta$QEp)
))

# Two classes. The last rows differ so much that P is far below machine precision.
member <- rep(0:1, c(55, 35))
z <- noise(8, n) + outer(c(0, 0.3, 1, -1, 2, 6, -9, 14), member)
z[2, ] <- round(z[2, ])
z[3, sample(n, 9)] <- NA
tests <- apply(z, 1, function(row) t.test(row[member == 1], row[member == 0]))
p <- c(sapply(tests, `[[`, "p.value"), 0.02, 0.02, NA, 0.9)
tables <- rbind(c(12, 150, 40, 3000), c(1, 20, 30, 500), c(0, 20, 30, 500), c(95, 200, 100, 9000), c(37, 40, 45, 50))
save_values("classes", c("pROC"), list(
  x = z, member = member,
  welch = list(t = sapply(tests, `[[`, "statistic"), df = sapply(tests, `[[`, "parameter"), p_value = p[1:8]),
  roc = t(apply(z[1:5, ], 1, function(row) ci.auc(roc(member, row, direction = "<", quiet = TRUE), method = "delong"))),
  mann_whitney = apply(z[1:5, ], 1, function(row) wilcox.test(row ~ member, exact = FALSE, correct = FALSE)$p.value),
  p = p, holm = p.adjust(p, "holm"), bh = p.adjust(p, "BH"),
  tables = tables,
  fisher = apply(tables, 1, function(t) {
    fisher.test(matrix(c(t[1], t[2] - t[1], t[3] - t[1], t[4] - t[2] - t[3] + t[1]), 2), alternative = "greater")$p.value
  })
))

# Clustering on uncentred correlation.
truth <- sample(4, 40, replace = TRUE)
profiles <- round(noise(15, 40) + noise(15, 4)[, truth], 3)
unit <- sweep(profiles, 2, sqrt(colSums(profiles^2)), "/")
tree <- hclust(as.dist(1 - crossprod(unit)), "average")
cuts <- t(cutree(tree, 2:8))
save_values("clustering", "mclust", list(
  x = profiles, truth = truth, heights = tree$height, cuts = cuts, ari = apply(cuts, 1, mclust::adjustedRandIndex, truth)
))

# ComBat: three batches with their own shift and spread, two covariates, and a gene that is constant in one batch.
batch <- rep(c("a", "b", "c"), c(7, 5, 6))
code <- as.integer(factor(batch))
covariates <- data.frame(age = round(runif(18, 40, 80)), arm = rep(c("x", "y"), 9))
e <- round(8 + noise(30, 18) * exp(noise(30, 3) / 3)[, code] + (noise(30, 3) + rep(1:3, each = 30))[, code] +
             outer(rnorm(30), covariates$arm == "y"), 3)
e[30, batch == "b"] <- 5
gaps <- e[-30, ]
gaps[cbind(c(2, 5, 5, 9), c(1, 9, 14, 18))] <- NA
mod <- model.matrix(~ age + arm, covariates)
adjust <- function(data, ...) suppressMessages({ capture.output(result <- ComBat(data, batch, ...)); result })
save_values("combat", "sva", list(
  x = e, gaps = gaps, batch = batch, covariates = covariates,
  adjusted = list(
    plain = adjust(e), covariates = adjust(e, mod = mod), reference = adjust(e, ref.batch = "b"),
    mean_only = adjust(e, mean.only = TRUE), nonparametric = adjust(e, par.prior = FALSE),
    nonparametric_mean_only = adjust(e, par.prior = FALSE, mean.only = TRUE),
    mean_only_reference = adjust(e, mean.only = TRUE, ref.batch = "c"),
    covariates_reference = adjust(e, mod = mod, ref.batch = "a"),
    gaps = adjust(gaps), gaps_covariates = adjust(gaps, mod = mod), gaps_nonparametric = adjust(gaps, par.prior = FALSE)
  )
))

# Pathway scores, on data without ties. An odd number of genes puts GSVA's centre between two ranks.
g <- noise(151, 14, 7) * runif(151, 0.3, 2) + rnorm(151, 7)
g <- round(g, 7)
dimnames(g) <- list(paste0("g", 1:151), paste0("s", 1:14))
sets <- lapply(c(a = 5, b = 9, c = 20, d = 60, e = 2), function(size) sample(rownames(g), size))
save_values("scores", "GSVA", list(
  x = g, sets = sets,
  scores = each(c("gsva", "ssgsea", "zscore"), function(method) gsva(g, sets, method = method, ssgsea.norm = FALSE, verbose = FALSE))
))
