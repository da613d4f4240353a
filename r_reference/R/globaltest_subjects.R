# globaltest's split of the linear test among the samples, and the standard deviation by its definition.
# Uses: globaltest_gt
globaltest_subjects <- function(x, outcome, null) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  split <- globaltest::subjects(gt_object(x, NULL, outcome, null, "linear"), sort = FALSE, cluster = FALSE)
  adjust <- qr.resid(qr(null), diag(nrow(x)))
  residuals <- drop(adjust %*% outcome)
  similar <- tcrossprod(adjust %*% x)
  others <- similar - diag(diag(similar))
  deviation <- sqrt(diag(others %*% adjust %*% others) * sum(residuals^2) / (nrow(x) - ncol(null)))
  deviation <- deviation / mean(diag(similar) * abs(residuals))
  z <- (split[, 2] - split[, 3]) / deviation
  list(
    given = list(statistic = split[, 2], expected = split[, 3], std_dev = split[, 4], pval = split[, 1]),
    defined = list(std_dev = deviation, z = z, pval = stats::pnorm(-z))
  )
}
