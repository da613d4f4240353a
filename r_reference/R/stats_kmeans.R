# Lloyd's algorithm on the rows of x, started from some of them. Clusters are numbered by first appearance.
stats_kmeans <- function(x, start) {
  fit <- stats::kmeans(x, x[start, , drop = FALSE], iter.max = 1000, algorithm = "Lloyd")
  list(
    cluster = match(fit$cluster, unique(fit$cluster)),
    within_ss = fit$tot.withinss,
    distance = sqrt(rowSums((x - stats::fitted(fit))^2))
  )
}
