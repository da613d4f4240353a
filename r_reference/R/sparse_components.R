# Sparse PLS (Le Cao et al. 2008, 2009) of two standardised blocks, written from the papers with explicit deflation.
# In canonical mode, this is also the soft-thresholded sparse CCA of Waaijenborg and Zwinderman (2009).

keep_largest <- function(values, keep) {
  if (keep < length(values)) {
    values <- sign(values) * pmax(abs(values) - sort(abs(values), decreasing = TRUE)[keep + 1], 0)
  }
  values / sqrt(sum(values^2))
}

residual_on <- function(block, score) block - score %*% crossprod(score, block) / sum(score^2)

sparse_components <- function(x, y, count, keep, other_keep, canonical, unit_scores, shown, other_shown) {
  found <- list()
  for (component in seq_len(count)) {
    cross <- crossprod(x, y)
    b <- svd(cross, 1, 1)$v
    for (round in 1:10000) {
      before <- b
      a <- keep_largest(cross %*% b, keep)
      b <- keep_largest(crossprod(cross, a), other_keep)
      if (max(abs(b - before)) < 1e-14) break
    }
    t <- x %*% a
    u <- y %*% b
    x <- residual_on(x, t)
    y <- residual_on(y, if (canonical) u else t)
    units <- if (unit_scores) c(stats::sd(t), stats::sd(u)) else c(1, 1)
    found$scores <- cbind(found$scores, t / units[1])
    found$other_scores <- cbind(found$other_scores, u / units[2])
    found$weights <- cbind(found$weights, a[shown] / units[1])
    found$other_weights <- cbind(found$other_weights, b[other_shown] / units[2])
  }
  found
}
