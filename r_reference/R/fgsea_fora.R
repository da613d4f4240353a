# Over-representation by fgsea. Sets are a named list of gene names.
fgsea_fora <- function(sets, picked, universe, min_size = 1, max_size = length(universe)) {
  result <- fgsea::fora(sets, picked, universe, minSize = min_size, maxSize = max_size)
  rows <- match(names(sets), result$pathway)
  list(size = result$size[rows], statistic = result$overlap[rows], pval = result$pval[rows], padj = result$padj[rows])
}
