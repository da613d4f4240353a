# Both regressions of a mediation analysis for each set's summary. x is samples x genes.
mediation_by_lm <- function(x, sets, nuisance, exposure, outcome, summary, confidence) {
  genes <- scale(lm.fit(nuisance, x)$residuals)
  each <- vapply(sets, function(set) {
    score <- rowMeans(genes[, set, drop = FALSE])
    if (summary == "component") {
      first <- prcomp(genes[, set, drop = FALSE])$x[, 1]
      score <- first * sign(sum(first * score))
    }
    score <- score / sd(score)
    a <- coef(base::summary(lm(score ~ 0 + nuisance + exposure)))
    b <- coef(base::summary(lm(outcome ~ 0 + nuisance + exposure + score)))
    df <- nrow(x) - ncol(nuisance) - 1:2
    indirect <- a["exposure", 1] * b["score", 1]
    c(
      a["exposure", c(1, 4)], b["score", c(1, 4)], b["exposure", 1], indirect, indirect / sd(outcome),
      max(a["exposure", 4], b["score", 4]), product_limits(rbind(a["exposure", 1:2], b["score", 1:2]), df, confidence)
    )
  }, numeric(10))
  names <- c("exposure_effect", "pval_exposure", "outcome_effect", "pval_outcome", "direct", "statistic", "effect",
             "pval", "low", "high")
  setNames(lapply(seq_along(names), function(row) each[row, ]), names)
}

# Quantiles of the product of two normal variables. paths has a row of estimate and error for each, and each error is
# widened as from a normal to a t interval.
product_limits <- function(paths, df, confidence) {
  tail <- (1 - confidence) / 2
  errors <- paths[, 2] * qt(tail, df) / qnorm(tail)
  first <- qnorm(ppoints(5000), paths[1, 1], errors[1])
  below <- function(limit) mean(pnorm(limit, first * paths[2, 1], abs(first) * errors[2]))
  reach <- prod(abs(paths[, 1]) + 8 * errors)
  sapply(c(tail, 1 - tail), function(p) uniroot(function(limit) below(limit) - p, c(-reach, reach), tol = 1e-9 * reach)$root)
}
