# Times R's side of benchmarks/kernels.py, which writes the inputs to the folder that it passes.
suppressMessages({ library(survival); library(sva); library(parallel) })
folder <- commandArgs(TRUE)[1]
clinical <- read.csv(file.path(folder, "clinical.csv"))
path <- file.path(folder, "expression.bin")
by_gene <- matrix(readBin(path, "double", file.size(path) / 8), nrow = nrow(clinical))  # samples x genes
y <- Surv(clinical$os_months, clinical$os_event)
control <- coxph.control()

fit <- function(gene) {
  coxph.fit(by_gene[, gene, drop = FALSE], y, NULL, NULL, NULL, control, NULL, "efron", NULL, resid = FALSE)$coefficients
}
report <- function(name, code) {
  seconds <- system.time(result <- code)[["elapsed"]]
  writeBin(as.vector(unlist(result)), file.path(folder, paste0(name, ".bin")))
  cat(name, seconds, "\n", file = file.path(folder, "seconds.txt"), append = TRUE)
}
report("cox_loop", lapply(seq_len(ncol(by_gene)), fit))
report("cox_forked", mclapply(seq_len(ncol(by_gene)), fit, mc.cores = as.integer(commandArgs(TRUE)[2])))
expression <- t(by_gene)
report("sva", ComBat(expression, clinical$batch))
cat(R.version.string, "; survival ", format(packageVersion("survival")), "; sva ", format(packageVersion("sva")), "\n", sep = "")
