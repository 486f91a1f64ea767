# The prognostic pipeline of the signature paper, for paper_pipeline.py. Arguments: GMT, shuffles, cores, cohort folders.
suppressMessages({ library(data.table); library(matrixStats); library(Matrix); library(survival); library(sva); library(parallel) })
given <- commandArgs(TRUE)
shuffles <- as.integer(given[2])
cores <- as.integer(given[3])
folders <- given[-(1:3)]
setDTthreads(cores)

x <- do.call(cbind, lapply(folders, function(f) as.matrix(fread(file.path(f, "expression.tsv")), rownames = 1)))
clinical <- rbindlist(lapply(folders, function(f) fread(file.path(f, "clinical.tsv"))), idcol = "cohort")
y <- Surv(clinical$os_months, clinical$os_event)
sets <- lapply(strsplit(readLines(given[1]), "\t"), function(line) match(line[-(1:2)], rownames(x)))
member <- sparseMatrix(rep(seq_along(sets), lengths(sets)), unlist(sets), x = 1, dims = c(length(sets), nrow(x)))

faime <- function(values) {
  r <- colRanks(values, ties.method = "average", preserveShape = TRUE)
  weights <- r * exp(r / nrow(r) - 1)
  inside <- as.matrix(member %*% weights)
  inside / lengths(sets) - (rep(colSums(weights), each = nrow(inside)) - inside) / (nrow(r) - lengths(sets))
}
control <- coxph.control(iter.max = 0)  # the score test needs no iteration
direction <- function(by_sample, y) sign(crossprod(by_sample, residuals(coxph(y ~ 1))))[, 1]
passes <- function(by_sample, y, limit) {
  tests <- vapply(seq_len(ncol(by_sample)), function(n) {
    coxph.fit(by_sample[, n, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)$score
  }, 0)
  p.adjust(pchisq(tests, 1, lower.tail = FALSE), "holm") < limit
}
select <- function(adjusted, scores, y) {
  pathways <- direction(scores, y) * passes(scores, y, 1e-3)
  up <- unique(unlist(sets[pathways > 0]))
  down <- unique(unlist(sets[pathways < 0]))
  rows <- union(up, down)
  if (!length(rows)) return(numeric())
  by_sample <- t(adjusted[rows, , drop = FALSE])
  weight <- direction(by_sample, y)
  agrees <- (weight > 0 & rows %in% up) | (weight < 0 & rows %in% down)
  weight[agrees][passes(by_sample[, agrees, drop = FALSE], y, 1e-7)]
}
score <- function(weight, values) as.vector(scale(t(values[names(weight), , drop = FALSE])) %*% weight)
corrected <- function(used) suppressMessages(ComBat(x[, used], clinical$cohort[used]))

adjusted <- corrected(rep(TRUE, ncol(x)))
weight <- select(adjusted, t(faime(adjusted)), y)
fwrite(data.table(gene = names(weight), weight), "signature.tsv", sep = "\t")
for (number in c(0, seq_along(folders))) {
  own <- number == 0 | clinical$cohort == number
  risk <- score(weight, adjusted[, own])
  high <- risk > median(risk)
  png(paste0("survival_", number, ".png"), 780, 540)
  plot(survfit(y[own] ~ high), mark.time = TRUE, conf.int = TRUE, col = 1:2)
  title(paste(signif(coef(coxph(y[own] ~ risk)), 3), signif(survdiff(y[own] ~ high)$chisq, 3)))
  dev.off()
}

if (shuffles) {
  rm(adjusted)
  orders <- c(list(seq_len(ncol(x))), replicate(shuffles, ave(seq_len(ncol(x)), clinical$cohort, FUN = sample), FALSE))
  held_out <- mclapply(seq_along(folders), mc.cores = cores, function(number) {
    used <- clinical$cohort != number
    adjusted <- corrected(used)
    scores <- t(faime(adjusted))
    vapply(orders, function(order) {
      weight <- select(adjusted, scores, y[order][used])
      if (length(weight)) concordance(y[order][!used] ~ score(weight, x[, !used]), reverse = TRUE)$concordance else 0.5
    }, 0)
  })
  fwrite(as.data.table(do.call(cbind, held_out)), "held_out.tsv", sep = "\t")
}
