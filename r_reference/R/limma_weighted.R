# limma's fry or mroast with gene.weights, a set at a time, since a gene weighs differently in each.
limma_weighted <- function(x, sets, weights, design, trend = FALSE, rotations = NULL) {
  result <- do.call(rbind, Map(function(set, own) {
    all <- replace(numeric(nrow(x)), set, own)
    if (is.null(rotations)) return(limma::fry(x, list(set), design, gene.weights = all, trend = trend))
    limma::mroast(x, list(set), design, gene.weights = all, nrot = rotations, trend = trend)
  }, sets, weights))
  pvals <- list(pval = result$PValue, pval_mixed = result$PValue.Mixed)
  if (is.null(rotations)) return(c(pvals, list(up = result$Direction == "Up")))
  fit <- limma::eBayes(limma::lmFit(x, design), trend = trend)
  z <- limma::zscoreT(fit$t[, ncol(design)], fit$df.residual + fit$df.prior, approx = TRUE, method = "bailey")
  pvals$statistic <- mapply(function(set, own) sum(own * z[set]) / sum(abs(own)), sets, weights)
  c(pvals, list(share_up = result$PropUp, share_down = result$PropDown))
}
