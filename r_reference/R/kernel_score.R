# The score test of a kernel in the linear model, from its definition. study is as for gene_statistic. With orders (a
# row per permutation of the samples), the p-value counts those instead.
kernel_score <- function(study, sets, kernel, bandwidth = 1, orders = NULL) {
  y <- outcome_basis(study)
  adjust <- residual_maker(study)
  df <- round(sum(diag(adjust)))
  rows <- lapply(sets, function(set) {
    x <- adjust %*% t(study$x[set, , drop = FALSE])
    points <- evened(x, adjust)
    k <- switch(kernel,
      linear = tcrossprod(x),
      quadratic = (tcrossprod(points) + bandwidth)^2,
      gaussian = exp(-as.matrix(stats::dist(points))^2 / (2 * bandwidth))
    )
    k <- adjust %*% k %*% adjust
    share <- function(y) sum(y * (k %*% y)) / sum(y^2) / sum(diag(k))
    observed <- share(y)
    if (is.null(orders)) {
      pval <- share_pval(observed, k, df, ncol(y))
      moments <- c(1, sqrt(max(2 * (sum(k^2) / sum(diag(k))^2 - 1 / df) / ncol(y), 0))) / df
    } else {
      null <- c(observed, apply(orders, 1, function(moved) share(adjust %*% y[order(moved), , drop = FALSE])))
      pval <- mean(null >= observed * (1 - 1e-9))
      moments <- c(mean(null), sqrt(mean((null - mean(null))^2)))
    }
    c(statistic = 100 * observed, expected = 100 * moments[1], std_dev = 100 * moments[2], pval = pval)
  })
  as.list(as.data.frame(do.call(rbind, rows)))
}

residual_maker <- function(study) qr.resid(qr(study$null), diag(nrow(study$null)))

# Orthonormal columns for the adjusted outcome; for survival, the martingale residuals.
outcome_basis <- function(study) {
  y <- study$tested
  if (!is.null(study$event)) {
    blocks <- seq_len(study$blocks)
    covariates <- study$null[, -blocks, drop = FALSE]
    y <- survival::coxph.fit(
      covariates, survival::Surv(study$outcome, study$event), max.col(study$null[, blocks, drop = FALSE]),
      offset = NULL, init = NULL, control = survival::coxph.control(eps = 1e-11), weights = NULL, method = "breslow",
      rownames = NULL
    )$residuals
  }
  qr.Q(qr(residual_maker(study) %*% y))
}

# Adjusted samples of unit variance, with further coordinates that restore that variance along the nuisance.
evened <- function(x, adjust) cbind(x * sqrt(sum(diag(adjust)) / sum(x^2)), diag(nrow(x)) - adjust - 1 / nrow(x))

# The chance that random orthonormal columns hold this share of an adjusted kernel's trace, by Imhof's integral.
share_pval <- function(share, k, df, columns) {
  values <- eigen(k / sum(diag(k)), symmetric = TRUE, only.values = TRUE)$values[seq_len(df)]
  if (values[2] < 1e-12) {
    return(stats::pbeta(columns * share, columns / 2, (df - columns) / 2, lower.tail = FALSE))
  }
  weights <- (values - share) / max(abs(values - share))
  copies <- (columns * (df - 1) * (df + 2) / (df - columns) - 2) / df
  integrand <- function(u) {
    terms <- outer(weights, u)
    sin(copies / 2 * colSums(atan(terms))) / (u * exp(copies / 4 * colSums(log1p(terms^2))))
  }
  integral <- stats::integrate(integrand, 0, Inf, rel.tol = 1e-11, subdivisions = 5000, stop.on.error = FALSE)
  max(0.5 + integral$value / pi, 1e-300)
}
