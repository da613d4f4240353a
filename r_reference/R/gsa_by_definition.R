# Efron and Tibshirani's set scores from base R's regression, for the settings that GSA lacks or gets wrong.
# s0 is added to each gene's residual standard deviation.
# Uses: gene_statistic, gsa_replayed
gsa_by_definition <- function(study, sets, orders, score, restandardize, s0) {
  basis <- if (identical(restandardize, "data")) seq_len(nrow(study$x)) else unlist(sets)
  standardized <- function(values, scale = 1) {
    means <- vapply(sets, function(set) mean(values[set]), 0)
    if (is.null(restandardize)) means else (means - mean(values[basis])) / stats::sd(values[basis]) * scale
  }
  tested <- qr.resid(qr(study$null), study$tested)
  scores_in <- function(study) {
    fit <- stats::lm.fit(cbind(study$null, study$tested), t(study$x))
    size <- sqrt(colSums(qr.fitted(qr(tested), t(study$x))^2) / ncol(tested))
    side <- if (study$signed) sign(fit$coefficients[fit$rank, ]) else 1
    t <- side * size / (sqrt(colSums(fit$residuals^2) / fit$df.residual) + s0)
    if (score != "maxmean") return(standardized(if (score == "mean") t else abs(t), sqrt(lengths(sets))))
    up <- standardized(pmax(t, 0))
    down <- if (study$signed) standardized(pmax(-t, 0)) else -Inf
    ifelse(up > down, up, -down)
  }
  tails(scores_in(study), apply(orders, 1, function(order) scores_in(permuted(study, order))))
}
