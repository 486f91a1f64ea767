# Times R's side of benchmarks/functions.py. Prints our function, its peer, and the peer's best seconds of five.
suppressMessages({ library(survival); library(riskRegression) })
folder <- commandArgs(TRUE)[1]
horizon <- as.numeric(commandArgs(TRUE)[2])
d <- read.csv(file.path(folder, "clinical.csv"))
path <- file.path(folder, "expression.bin")
x <- t(matrix(readBin(path, "double", file.size(path) / 8), nrow = nrow(d)))
y <- Surv(d$time, d$event)
risk <- rank(x[1, ]) / ncol(x)
terms <- t(x[1:20, ])
p <- runif(nrow(x))
hits <- 0:9999 %% 20

report <- function(name, peer, work) {
  seconds <- replicate(5, { start <- Sys.time(); suppressMessages(suppressWarnings(work())); as.numeric(Sys.time() - start, "secs") })
  cat(name, "\t", peer, "\t", min(seconds), "\n", sep = "")
}
at_horizon <- function(metric) function() Score(list(risk), Hist(time, event) ~ 1, d, metrics = metric, times = horizon, null.model = FALSE)
make_tree <- function() {
  unit <- x[1:200, ] / rep(sqrt(colSums(x[1:200, ]^2)), each = 200)
  fastcluster::hclust(as.dist(1 - crossprod(unit)), "average")
}
curve <- survfit(y ~ 1)
tree <- make_tree()
report("fit_cox", "`coxph.fit`", function() coxph.fit(terms, y, NULL, NULL, NULL, coxph.control(), NULL, "efron", NULL, resid = FALSE))
report("kaplan_meier", "`survfit`", function() survfit(y ~ 1))
report("survival_at", "`summary.survfit`", function() summary(curve, times = horizon))
report("log_rank", "`survdiff`", function() survdiff(y ~ d$member))
report("concordance", "`concordancefit`", function() concordancefit(y, risk, reverse = TRUE))
report("uno_concordance", "`concordancefit`", function() concordancefit(y, risk, reverse = TRUE, timewt = "n/G2", ymax = horizon))
report("time_dependent_auc", "riskRegression", at_horizon("auc"))
report("brier_score", "riskRegression", at_horizon("brier"))
report("welch_t", "genefilter `rowttests`", function() genefilter::rowttests(x, factor(d$member)))
report("roc", "pROC", function() pROC::roc(d$member, risk, ci = TRUE))
report("adjust_p", "`p.adjust`", function() p.adjust(p, "BH"))
report("fisher_p", "`phyper`", function() phyper(hits - 1, 100, 19900, 2000, lower.tail = FALSE))
report("ease_p", "`phyper`", function() phyper(hits - 2, 100, 19900, 1999, lower.tail = FALSE))
report("sample_tree", "fastcluster", make_tree)
report("cut_tree", "`cutree`", function() cutree(tree, 4))
