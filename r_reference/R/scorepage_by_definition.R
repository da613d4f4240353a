# Rahnenfuehrer's (2004) score and its p-value against random genes, by its definition. x is samples x genes.
# Each graph has `links` and `at`, each node's column of x, or 0 if it was not measured.
scorepage_by_definition <- function(x, nuisance, graphs, similarity, draws) {
  adjusted <- lm.fit(nuisance, x)$residuals
  with_means <- sweep(adjusted, 2, colMeans(x), "+")
  similar <- function(genes) {
    switch(similarity,
      correlation = cor(adjusted[, genes]),
      covariance = crossprod(adjusted[, genes]) / (nrow(x) - ncol(nuisance)),
      cosine = cov2cor(crossprod(with_means[, genes])),
      dot = crossprod(with_means[, genes])
    )
  }
  each <- vapply(graphs, function(graph) {
    measured <- graph$at > 0
    if (sum(measured) < 2) return(c(0, 1, 0, 0))
    distance <- ifelse(graph$links > 0, 1, 10)
    for (via in seq_along(measured)) distance <- pmin(distance, outer(distance[, via], distance[via, ], "+"))
    distance <- distance[measured, measured]
    pairs <- lower.tri(distance)
    score <- function(genes) weighted.mean(similar(genes)[pairs], 1 / distance[pairs])
    observed <- score(graph$at[measured])
    null <- c(observed, replicate(draws, score(sample.int(ncol(x), sum(measured)))))
    z <- scale(null)
    # The standard error of the observed z score, from those of the null's mean and deviation.
    c(observed, mean(null >= observed), z[1], sd(z + z[1] * z^2 / 2) / sqrt(draws))
  }, numeric(4))
  list(statistic = each[1, ], pval = each[2, ], effect = each[3, ], effect_error = each[4, ])
}
