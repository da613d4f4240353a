# Canonical pairs of two standardised blocks: stats::cancor, or ridge CCA (Vinod 1976) from the full covariances.
# Weights give scores of variance 1.
canonical_pairs <- function(x, y, count, ridge, other_ridge, shown, other_shown) {
  if (ridge == 0 && other_ridge == 0) {
    # cancor leaves out redundant columns.
    colnames(x) <- seq_len(ncol(x))
    colnames(y) <- seq_len(ncol(y))
    fit <- stats::cancor(x, y)
    a <- matrix(0, ncol(x), count)
    b <- matrix(0, ncol(y), count)
    a[as.integer(rownames(fit$xcoef)), ] <- fit$xcoef[, seq_len(count)]
    b[as.integer(rownames(fit$ycoef)), ] <- fit$ycoef[, seq_len(count)]
  } else {
    x_root <- solve(chol(stats::cov(x) + diag(ridge, ncol(x))))
    y_root <- solve(chol(stats::cov(y) + diag(other_ridge, ncol(y))))
    fit <- svd(t(x_root) %*% stats::cov(x, y) %*% y_root, count, count)
    a <- x_root %*% fit$u
    b <- y_root %*% fit$v
  }
  a <- sweep(a, 2, apply(x %*% a, 2, stats::sd), "/")
  b <- sweep(b, 2, apply(y %*% b, 2, stats::sd), "/")
  list(
    scores = x %*% a, other_scores = y %*% b,
    weights = a[shown, , drop = FALSE], other_weights = b[other_shown, , drop = FALSE]
  )
}
