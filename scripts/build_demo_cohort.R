# Rebuild the demo cohort. Needs Debian's r-bioc-all, r-bioc-annotate and r-bioc-org.hs.eg.db.
# Run from the root of the checkout: Rscript scripts/build_demo_cohort.R
suppressMessages({ library(ALL); library(annotate); library(org.Hs.eg.db) })
data(ALL)
data(hgu95All)

folder <- "src/pathstrata/data/embedded/leukaemia"
dir.create(folder, showWarnings = FALSE)
save_table <- function(table, name) {
  path <- file.path(folder, name)
  write.table(table, if (endsWith(name, ".gz")) gzfile(path, compression = 9) else path,
              sep = "\t", quote = FALSE, row.names = FALSE, na = "")
}

entrez <- vapply(mget(featureNames(ALL), hgu95All, ifnotfound = NA), function(id) as.character(id[1]), "")
genes <- toTable(org.Hs.egSYMBOL)
symbol <- genes$symbol[match(entrez, genes$gene_id)]
mapped <- !is.na(symbol)
probes <- featureNames(ALL)[mapped]
save_table(data.frame(feature = probes, symbol = symbol[mapped]), "features.tsv.gz")
save_table(data.frame(feature = probes, round(exprs(ALL)[mapped, ], 3), check.names = FALSE), "expression.tsv.gz")

# Time to relapse runs from complete remission to the date last seen, which for a relapse is taken as its date.
patients <- pData(ALL)
days <- as.numeric(as.Date(patients$`date last seen`, "%m/%d/%Y") - as.Date(patients$date.cr, "%m/%d/%Y"))
followed <- !is.na(days) & !is.na(patients$relapse)
stopifnot(all(days[followed] >= 0))
save_table(data.frame(
  sample = sampleNames(ALL),
  lineage = substr(patients$BT, 1, 1),
  molecular = patients$mol.biol,
  sex = patients$sex,
  age = patients$age,
  relapse_days = ifelse(followed, days, NA),
  relapse_event = ifelse(followed, as.integer(patients$relapse), NA)
), "clinical.tsv")
