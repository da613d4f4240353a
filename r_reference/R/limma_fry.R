# fry on x (genes x samples), testing the design's last column.
limma_fry <- function(x, sets, design, trend = FALSE, weights = NULL) {
  result <- limma::fry(x, sets, design, weights = weights, trend = trend, sort = "none")
  list(pval = result$PValue, up = result$Direction == "Up", pval_mixed = result$PValue.Mixed)
}
