# One run of R's route from CEL files to values, for benchmarks/cel.py. Needs r-bioc-affy and r-bioc-makecdfenv.
# Arguments: a step (prepare, rma or gcrma), the folder of test data, and a working folder.
arguments <- commandArgs(trailingOnly = TRUE)
step <- arguments[1]
chip <- file.path(arguments[2], "chip")
work <- arguments[3]
invisible(Sys.setlocale("LC_COLLATE", "C"))

if (step == "prepare") {
  # Installed annotation packages are R's fastest way to a layout.
  library(makecdfenv)
  writeLines(readLines(file.path(chip, "HG_U95A.derived.CDF.gz")), file.path(work, "HG_U95A.CDF"))
  make.cdf.package("HG_U95A.CDF", "hgu95acdf", work, tempdir(), species = "Homo_sapiens")
  install.packages(file.path(tempdir(), "hgu95acdf"), work, repos = NULL, type = "source")
  if (requireNamespace("gcrma", quietly = TRUE)) {
    source <- file.path(work, "source", "hgu95aprobe")
    dir.create(file.path(source, "data"), recursive = TRUE)
    file.copy(file.path(chip, "hgu95aprobe.derived.rda"), file.path(source, "data", "hgu95aprobe.rda"))
    writeLines(c("Package: hgu95aprobe", "Version: 1.0", "LazyData: true"), file.path(source, "DESCRIPTION"))
    file.create(file.path(source, "NAMESPACE"))
    install.packages(source, work, repos = NULL, type = "source")
  }
  quit()
}

.libPaths(c(work, .libPaths()))
suppressMessages(library(affy))
arrays <- ReadAffy(celfile.path = file.path(arguments[2], "cel", "u95a"))
values <- if (step == "rma") rma(arrays, verbose = FALSE) else gcrma::gcrma(arrays, verbose = FALSE)
if (step == "rma") calls <- mas5calls(arrays, verbose = FALSE)
writeBin(as.vector(t(exprs(values))), file.path(work, "values.bin"))
