# What describes each whole term. values is 1 or 0 for Fisher's test, and otherwise a score for which small is best.
# Uses: count_effects
term_effects <- function(members, values, statistic) {
  over_terms <- function(f) vapply(members, function(set) f(-values[set], -values[-set]), 0)
  if (statistic == "fisher") {
    hits <- -over_terms(function(inside, outside) sum(inside))
    counted <- count_effects(members, which(values == 1), rep(1, length(values)))
    return(list(statistic = hits, hits = hits, effect = counted$effect, expected = counted$expected))
  }
  spread <- sqrt(mean((values - mean(values))^2))
  effect <- list(effect = over_terms(function(inside, outside) (mean(inside) + mean(values)) / spread))
  if (statistic == "globaltest") return(effect)
  c(effect, list(statistic = over_terms(function(inside, outside) {
    switch(statistic,
      sum = sum(inside),
      t = if (min(length(inside), length(outside)) > 1) stats::t.test(inside, outside)$statistic else 0,
      if (length(outside)) max(0, stats::ecdf(-inside)(-inside) - stats::ecdf(-outside)(-inside)) else 0
    )
  })))
}
