# camera has no gene weights, so this is its definition: lm of the genes' scores on the weights, with the slope's
# variance inflated by the correlation. Without scores, they and the residuals come from limma's fit of x.
weighted_camera <- function(sets, weights, correlation = NULL, scores = NULL, x = NULL, design = NULL, trend = FALSE) {
  if (is.null(scores)) {
    fit <- limma::eBayes(limma::lmFit(x, design), trend = trend)
    scores <- limma::zscoreT(fit$t[, ncol(design)], fit$df.total, approx = TRUE, method = "hill")
    residuals <- stats::lm.fit(design, t(x))$residuals
  }
  df <- if (is.null(correlation)) min(fit$df.residual[1], length(scores) - 2) else length(scores) - 2
  t <- mapply(function(set, w) {
    between <- if (is.null(correlation)) {
      stats::cor(residuals[, set, drop = FALSE])
    } else {
      diag(1 - correlation, length(w)) + correlation * outer(sign(w), sign(w))
    }
    inflation <- max(drop(w %*% between %*% w) / sum(w^2), 1)
    line <- summary(stats::lm(scores ~ replace(numeric(length(scores)), set, w)))
    line$coefficients[2, 1] / sqrt(line$coefficients[2, 2]^2 + line$sigma^2 * (inflation - 1) / sum(w^2))
  }, sets, weights)
  list(pval = 2 * stats::pt(-abs(t), df), up = t > 0)
}
