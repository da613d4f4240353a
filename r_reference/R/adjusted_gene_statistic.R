# Gene statistics with p.adjust's adjustment or, given orders, Westfall and Young's step-down over those permutations.
# Uses: gene_statistic
adjusted_gene_statistic <- function(study, statistic, adjust, orders = NULL) {
  result <- gene_statistic(study, statistic)
  if (is.null(orders)) return(c(result, list(padj = stats::p.adjust(result$pval, adjust))))
  rising <- order(abs(result$statistic))
  reached <- apply(orders, 1, function(order) {
    null <- abs(gene_statistic(permuted(study, order), statistic)$statistic)
    cummax(null[rising]) >= abs(result$statistic[rising]) * (1 - 1e-9)
  })
  result$padj[rising] <- rev(cummax(rev(rowSums(reached) + 1))) / (nrow(orders) + 1)
  result
}
