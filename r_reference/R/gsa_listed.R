# What GSA reports of its own run on x (genes x samples) with groups 1 and 2: the first set's gene scores, and the
# p-values and false discovery rates of each direction.
gsa_listed <- function(x, groups, sets) {
  genes <- as.character(seq_len(nrow(x)))
  sets <- lapply(sets, as.character)
  fit <- GSA::GSA(x, groups, sets, genes, resp.type = "Two class unpaired", nperms = 100)
  listed <- lapply(GSA::GSA.listsets(fit, FDRcut = 1)[c("positive", "negative")], function(rows) {
    list(set = as.integer(rows[, "Gene_set"]), padj = as.numeric(rows[, "FDR"]))
  })
  scores <- GSA::GSA.genescores(1, sets, fit, genes)
  c(listed, list(up = fit$pvalues.hi, down = fit$pvalues.lo, gene = as.integer(scores[, 1]), score = as.numeric(scores[, 2])))
}
