# Both regressions of a mediation analysis for each set's summary. x is samples x genes.
mediation_by_lm <- function(x, sets, nuisance, exposure, outcome, summary) {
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
    c(a["exposure", c(1, 4)], b["score", c(1, 4)], b["exposure", 1])
  }, numeric(5))
  names <- c("exposure_effect", "pval_exposure", "outcome_effect", "pval_outcome", "direct")
  setNames(lapply(1:5, function(row) each[row, ]), names)
}
