# The inheritance procedure on the dendrogram of x's genes, without its plot, as the benchmarks time it.
# Uses: globaltest_gt
globaltest_inheritance <- function(x, ...) {
  test <- gt_object(x, NULL, ...)
  tree <- stats::hclust(stats::as.dist(1 - abs(stats::cor(x))), "average")
  tree$labels <- paste0("g", seq_len(ncol(x)))
  globaltest::inheritance(test, tree, trace = FALSE)@extra$inheritance
}
