# goseq's test for sets of positions, with these chances of being picked. Without any, goseq fits them to bias.
goseq_wallenius <- function(sets, picked, chances = NULL, bias = chances, depletion = FALSE) {
  genes <- stats::setNames(as.integer(seq_along(bias) %in% picked), paste0("g", seq_along(bias)))
  curve <- if (is.null(chances)) {
    goseq::nullp(genes, bias.data = bias, plot.fit = FALSE)
  } else {
    data.frame(DEgenes = genes, bias.data = bias, pwf = chances)
  }
  members <- data.frame(gene = names(genes)[unlist(sets)], set = paste0("s", rep(seq_along(sets), lengths(sets))))
  result <- goseq::goseq(curve, gene2cat = members, use_genes_without_cat = TRUE)
  result <- result[match(paste0("s", seq_along(sets)), result$category), ]
  list(statistic = result$numDEInCat, pval = result[[if (depletion) "under_represented_pvalue" else "over_represented_pvalue"]])
}
