# For survival_peers.py. The columns are the clinical variables, then the genes from the strongest down.
suppressMessages({library(glmnet); library(ranger); library(survival)})
set.seed(1)

elastic_net <- function(x, y, held, free) {
  fit <- cv.glmnet(x, y, family = "cox", alpha = 0.1, nfolds = 5, nlambda = 20, lambda.min.ratio = 0.05,
                   thresh = 1e-5, penalty.factor = rep(0:1, c(free, ncol(x) - free)))
  # Without clinical variables, the first penalty keeps nothing and could only score 0.5.
  best <- if (free) which.min(fit$cvm) else 1 + which.min(fit$cvm[-1])
  drop(predict(fit, held, s = fit$lambda[best]))
}

for (path in Sys.glob(file.path(commandArgs(TRUE)[1], "*.y"))) {
  if (file.exists(out <- sub("y$", "r.csv", path))) next
  about <- read.csv(path)
  free <- about$clinical[1]
  file <- sub("y$", "x", path)
  x <- matrix(readBin(file, "double", file.size(file) / 4, size = 4), ncol = free + about$genes[1], byrow = TRUE)
  colnames(x) <- paste0("v", seq_len(ncol(x)))
  train <- seq_len(nrow(about))
  genes <- free + seq_len(about$genes[1])
  y <- Surv(pmax(about$time, 1e-3), about$event)
  found <- list("elastic net" = suppressWarnings(elastic_net(x[train, genes], y, x[-train, genes], 0)))
  # Times as 20 steps, since the forest's cost grows with the number of distinct times.
  steps <- Surv(ceiling(rank(about$time) / nrow(about) * 20), about$event)
  strongest <- genes[seq_len(about$forest[1])]
  forest <- ranger(x = x[train, strongest], y = steps, num.trees = 300, min.node.size = 20, splitrule = "maxstat",
                   num.threads = 1)
  found[["survival forest"]] <- rowSums(predict(forest, x[-train, strongest], num.threads = 1)$chf)
  if (free) {
    clinic <- x[, seq_len(free), drop = FALSE]
    beta <- coef(suppressWarnings(coxph(y ~ clinic[train, ] + strata(about$cohort))))
    found[["clinical Cox"]] <- drop(clinic[-train, , drop = FALSE] %*% ifelse(is.na(beta), 0, beta))
    found[["elastic net with the clinic"]] <- suppressWarnings(elastic_net(x[train, ], y, x[-train, ], free))
  }
  write.csv(data.frame(found, check.names = FALSE), out, row.names = FALSE)
}
