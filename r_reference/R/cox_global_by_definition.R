# The global test of survival (Goeman and others 2005) with risk sets inside strata. study is as for gene_statistic.
cox_global_by_definition <- function(study, sets) {
  blocks <- seq_len(study$blocks)
  stratum <- max.col(study$null[, blocks, drop = FALSE])
  z <- study$null[, -blocks, drop = FALSE]
  time <- study$outcome
  hazard <- if (!ncol(z)) 1 else exp(survival::coxph.fit(
    z, survival::Surv(time, study$event), stratum, offset = NULL, init = NULL,
    control = survival::coxph.control(eps = 1e-11), weights = NULL, method = "breslow", rownames = NULL
  )$linear.predictors)
  # A column for each event: every sample's share of the hazard, and the step in its martingale residual.
  events <- which(study$event == 1)
  shares <- sapply(events, function(e) proportions(hazard * (time >= time[e] & stratum == stratum[e])))
  steps <- diag(length(time))[, events] - shares
  w <- diag(rowSums(shares)) - tcrossprod(shares)
  adjust <- diag(length(time))
  if (ncol(z)) adjust <- adjust - z %*% solve(crossprod(z, w %*% z), crossprod(z, w))
  tied <- outer(time[events], time[events], "==") & outer(stratum[events], stratum[events], "==")
  diag(tied) <- FALSE
  before <- steps %*% outer(time[events], time[events], "<")
  rows <- sapply(sets, function(set) {
    k <- tcrossprod(adjust %*% t(study$x[set, , drop = FALSE]))
    observed <- sum(crossprod(steps, k %*% steps)[!tied])
    expected <- sum(k * w)
    jumps <- diag(k) + 2 * k %*% (before - shares)
    deviation <- sqrt(sum(shares * sweep(jumps, 2, colSums(shares * jumps))^2))
    scaled <- c(observed, expected, deviation) * 100 / ((length(time) - ncol(z)) * expected)
    c(scaled, stats::pnorm(observed, expected, deviation, lower.tail = FALSE))
  })
  list(statistic = rows[1, ], expected = rows[2, ], std_dev = rows[3, ], pval = rows[4, ])
}
