# The peers of benchmarks/subtype_*.py. Reads the .tsv matrices of the working folder, and writes out.txt.
suppressMessages(library(ConsensusClusterPlus))
arguments <- commandArgs(TRUE)
say <- function(...) cat(..., "\n", file = "out.txt", append = TRUE)
seconds <- function(work) system.time(work)[["elapsed"]]
consensus <- function(x, k, reps, algorithm, distance, ...) {
  ConsensusClusterPlus(x, max(k, 3), reps, clusterAlg = algorithm, distance = distance, seed = 1, plot = "pdf", ...)
}

accuracy <- function(x, k) {
  suppressMessages(library(NMF))
  centred <- sweep(x, 1, apply(x, 1, median))
  classes <- function(...) consensus(centred, k, 100, ...)[[k]]$consensusClass
  say("ccp_hc", classes("hc", "pearson"))
  say("ccp_ward", classes("hc", "pearson", innerLinkage = "ward.D2", finalLinkage = "ward.D2"))
  say("ccp_pam", classes("pam", "pearson"))
  say("ccp_km", classes("km", "euclidean"))
  factorise <- function(y) predict(nmf(y[rowSums(y) > 0, ], k, "brunet", nrun = 5, seed = 1, .pbackend = NA, maxIter = 500))
  say("nmf_shifted", factorise(x - apply(x, 1, min)))
  say("nmf_split", factorise(posneg(centred)))
}

# The number with the smallest proportion of ambiguous clustering (Senbabaoglu et al. 2014).
number <- function(x) {
  least_ambiguous <- function(found) {
    pac <- sapply(found[-1], function(each) mean(abs(each$consensusMatrix[lower.tri(each$consensusMatrix)] - 0.5) < 0.4))
    found[[which.min(pac) + 1]]$consensusClass
  }
  axes <- t(prcomp(t(x), rank. = 30)$x)
  say("ccp_km", least_ambiguous(consensus(axes, 8, 50, "km", "euclidean")))
  say("ccp_ward", least_ambiguous(consensus(x, 8, 50, "hc", "pearson", innerLinkage = "ward.D2", finalLinkage = "ward.D2")))
}

speed <- function(x, resamples, sets, size) {
  say("km", seconds(consensus(x, 8, resamples, "km", "euclidean")))
  say("hc", seconds(consensus(x, 8, resamples, "hc", "pearson")))
  say("null", seconds(for (set in seq_len(sets)) {
    part <- x[sample(nrow(x), size), ]
    unit <- sweep(part, 2, sqrt(colSums(part^2)), "/")
    cutree(fastcluster::hclust(as.dist(1 - crossprod(unit)), "average"), 4)
  }))
}

for (file in list.files(pattern = "tsv$")) {
  do.call(arguments[1], c(list(as.matrix(read.table(file))), as.numeric(arguments[-1])))
}
