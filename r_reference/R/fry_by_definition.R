# fry's t, and the members' mean coefficient in robust standard deviations. x is genes x samples, and
# members holds each set's weights.
fry_by_definition <- function(x, sets, members, design, trend = FALSE, ...) {
  fit <- limma::eBayes(limma::lmFit(x, design, ...), trend = trend)
  # A row per gene: the contrast's effect, then the residual ones.
  effects <- limma:::.lmEffects(x, design, ncol(design), ...)
  df <- ncol(effects) - 1
  largest <- stats::integrate(function(q) 1 - stats::pchisq(q, 1)^(df + 1), 0, Inf, rel.tol = 1e-10)$value
  robust <- (rowSums(effects^2) - apply(effects^2, 1, max)) / (df + 1 - largest)
  own <- 0.92 * df / (0.92 * df + fit$df.prior)
  deviation <- sqrt(own * robust + (1 - own) * fit$s2.prior)
  scaled <- cbind(fit$coefficients[, ncol(design)], effects) / deviation
  means <- mapply(function(set, w) w %*% scaled[set, , drop = FALSE] / sum(abs(w)), sets, members)
  list(statistic = means[2, ] / sqrt(colMeans(means[-(1:2), , drop = FALSE]^2)), effect = means[1, ])
}
