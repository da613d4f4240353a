# fry's t, and the members' mean coefficient in robust standard deviations. x is genes x samples, and
# members holds each set's weights.
fry_by_definition <- function(x, sets, members, design, trend = FALSE, ...) {
  fit <- limma::eBayes(limma::lmFit(x, design, ...), trend = trend)
  # A row per gene: the contrast's effect, then the residual ones.
  effects <- limma:::.lmEffects(x, design, ncol(design), ...)
  df <- ncol(effects) - 1
  # The mean of the largest of df + 1 chi-squares, by quadrature over its quantiles.
  grid <- statmod::gauss.quad.prob(128)
  largest <- sum(grid$weights * (df + 1) * grid$nodes^df * stats::qchisq(grid$nodes, 1))
  robust <- (rowSums(effects^2) - apply(effects^2, 1, max)) / (df + 1 - largest)
  own <- 0.92 * df / (0.92 * df + fit$df.prior)
  deviation <- sqrt(own * robust + (1 - own) * fit$s2.prior)
  scaled <- cbind(fit$coefficients[, ncol(design)], effects) / deviation
  means <- mapply(function(set, w) w %*% scaled[set, , drop = FALSE] / sum(abs(w)), sets, members)
  list(statistic = means[2, ] / sqrt(colMeans(means[-(1:2), , drop = FALSE]^2)), effect = means[1, ])
}
