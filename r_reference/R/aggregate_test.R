# An aggregate of gene statistics, written from its definition. Draws are given, a row each: orders of the samples,
# or genes as positions among the sorted values.
# Uses: gene_statistic
aggregate_test <- function(study, table, sets, draws, statistic, aggregate, transform, by_samples, signed,
                           weights = lapply(sets, function(set) rep(1, length(set)))) {
  weights <- lapply(weights, function(w) (if (signed) w else abs(w)) / mean(abs(w)))
  values_in <- function(genes) {
    t <- genes$statistic
    switch(transform, raw = t, absolute = abs(t), squared = t^2, sqrt = sqrt(abs(t)), log_p = -log(genes$pval),
           rank = (2 * rank(round(t, 10)) - 1) / length(t) - 1)
  }
  summary <- switch(aggregate, mean = mean, median = stats::median, maxmean = function(values) {
    up <- mean(pmax(values, 0))
    down <- mean(pmax(-values, 0))
    max(up, down) * sign(up - down)
  })
  over_sets <- function(values) mapply(function(set, w) summary(w * values[set]), sets, weights)
  values <- values_in(if (is.null(study)) table else gene_statistic(study, statistic))
  observed <- over_sets(values)
  null <- cbind(observed, matrix(apply(draws, 1, function(draw) {
    if (by_samples) return(over_sets(values_in(gene_statistic(permuted(study, draw), statistic))))
    vapply(weights, function(w) summary(sort(w) * sort(values)[draw[seq_along(w)]]), 0)
  }), length(sets)))
  at_least <- function(null, observed) rowMeans(null >= observed - 1e-9 * abs(observed) - 1e-13)
  pval <- if (!signed) {
    at_least(null, observed)
  } else if (by_samples) {
    at_least(abs(null), abs(observed))
  } else {
    pmin(1, 2 * pmin(at_least(null, observed), at_least(-null, -observed)))
  }
  spread <- sqrt(rowMeans((null - rowMeans(null))^2))
  list(statistic = observed, effect = ifelse(spread > 1e-12, (observed - rowMeans(null)) / spread, 0), pval = pval)
}
