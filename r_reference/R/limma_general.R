# Moderated statistics of the design's last columns on x (genes x samples), which may have missing values. weights has
# one for each sample or value; block names each sample's subject, whose rows have this correlation.
limma_general <- function(x, design, tested = 1, weights = NULL, block = NULL, correlation = NULL, trend = FALSE) {
  columns <- ncol(design) - tested + seq_len(tested)
  fit <- limma::lmFit(x, design, weights = weights, block = block, correlation = correlation)
  fit <- limma::eBayes(fit[, columns], trend = trend)
  if (tested > 1) return(list(statistic = fit$F, pval = fit$F.p.value))
  list(statistic = fit$t[, 1], effect = fit$coefficients[, 1], pval = fit$p.value[, 1])
}
