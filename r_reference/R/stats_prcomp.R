# The first components of x. Constant columns are left unscaled.
stats_prcomp <- function(x, scale, count, shown) {
  spread <- apply(x, 2, stats::sd)
  fit <- stats::prcomp(x, scale. = if (scale) ifelse(spread > 0, spread, 1) else FALSE, rank. = count)
  list(variance = fit$sdev[seq_len(count)]^2, scores = fit$x, loadings = fit$rotation[shown, , drop = FALSE])
}
