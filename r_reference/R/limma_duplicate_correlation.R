# The consensus correlation within subjects and, for timing, the fit that goes with it.
# Uses: limma_general
limma_duplicate_correlation <- function(x, design, block, weights = NULL, with_fit = FALSE) {
  loadNamespace("statmod")
  correlation <- limma::duplicateCorrelation(x, design, block = block, weights = weights)$consensus.correlation
  if (with_fit) limma_general(x, design, block = block, correlation = correlation) else correlation
}
