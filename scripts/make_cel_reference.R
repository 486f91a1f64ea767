# Rebuilds tests/affy/reference: R's results on the made-up chip of tests/affy/synthetic.py, and that chip as R data.
# Needs Debian's r-bioc-affy, r-bioc-makecdfenv and r-cran-jsonlite, and a python with numpy and pandas.
# Run from the root of the checkout.
suppressMessages({
  library(affy)
  library(makecdfenv)
})
invisible(Sys.setlocale("LC_COLLATE", "C"))
work <- tempdir()
out <- "tests/affy/reference"
dir.create(out, showWarnings = FALSE)
stopifnot(system2("python", c("tests/affy/synthetic.py", work)) == 0)

toycdf <- make.cdf.env("Toy.CDF", work, verbose = FALSE)
arrays <- ReadAffy(celfile.path = work, cdfname = "toycdf")
toydim <- list2env(list(NROW = nrow(arrays), NCOL = ncol(arrays)), parent = emptyenv(), hash = TRUE)
save(toycdf, toydim, file = file.path(out, "toycdf.rda"))
table <- read.delim(file.path(work, "probes.tsv"))
toyprobe <- data.frame(sequence = I(table[[5]]), x = table[[2]], y = table[[3]], Probe.Set.Name = I(table[[1]]))
class(toyprobe) <- c("probetable", "data.frame")
save(toyprobe, file = file.path(out, "toyprobe.rda"), compress = "xz")

set.seed(2)
x <- sort(round(rnorm(400), 2))
y <- round(sin(2 * x) + rt(400, 2) / 4, 3)
draw <- function(total) {
  set.seed(1)
  sample(total, 50) - 1
}
calls <- mas5calls(arrays, verbose = FALSE)
values <- list(
  versions = list(R = as.character(getRversion()), affy = as.character(packageVersion("affy"))),
  probe_sets = featureNames(calls),
  rma = exprs(rma(arrays, verbose = FALSE)),
  calls = exprs(calls),
  p = assayData(calls)$se.exprs,
  basis = unclass(splines::ns(1:25, df = 5))[, 1:5],
  loess = list(x = x, y = y, fitted = fitted(loess(y ~ x, span = 0.2, degree = 1, family = "symmetric"))),
  draws = list("60" = draw(60), "65540" = draw(65540), "20000000" = draw(2e7))
)
jsonlite::write_json(values, file.path(out, "values.json"), digits = I(10), auto_unbox = TRUE)
