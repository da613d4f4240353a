# mroast on x (genes x samples), testing the design's last column, with the mean z score of each set.
limma_mroast <- function(x, sets, design, rotations = 1999, trend = FALSE) {
  result <- limma::mroast(x, sets, design, nrot = rotations, trend = trend, sort = "none")
  fit <- limma::eBayes(limma::lmFit(x, design), trend = trend)
  z <- limma::zscoreT(fit$t[, ncol(design)], fit$df.residual + fit$df.prior, approx = TRUE, method = "bailey")
  list(statistic = vapply(sets, function(set) mean(z[set]), 0), pval = result$PValue, pval_mixed = result$PValue.Mixed,
       share_up = result$PropUp, share_down = result$PropDown)
}
