# A tree of the rows of x by stats::hclust or cluster::diana: its heights, cophenetic distances and clusters.

# Ledoit and Wolf's (2004) estimate for standardised columns, with every matrix written out.
shrunk_correlation <- function(z) {
  n <- nrow(z)
  s <- crossprod(z) / n
  target <- mean(diag(s)) * diag(ncol(z))
  noise <- sum(apply(z, 1, function(row) sum((tcrossprod(row) - s)^2))) / n^2
  weight <- min(1, noise / sum((s - target)^2))
  ((1 - weight) * s + weight * target) * n / (n - 1)
}

mahalanobis_distances <- function(x) {
  z <- scale(x[, apply(x, 2, stats::sd) > 0, drop = FALSE])
  covariance <- if (ncol(z) >= nrow(z) - 1 && ncol(z) > 1) shrunk_correlation(z) else stats::cov(z)
  stats::dist(z %*% solve(chol(covariance)))
}

cluster_tree <- function(x, distance, linkage, k, pairs) {
  d <- switch(distance,
    correlation = stats::as.dist(1 - stats::cor(t(x))),
    mahalanobis = mahalanobis_distances(x),
    stats::dist(x, distance)
  )
  tree <- switch(linkage,
    diana = stats::as.hclust(cluster::diana(d, keep.diss = FALSE)),
    centroid = stats::hclust(d^2, "centroid"),
    ward = stats::hclust(d, "ward.D2"),
    stats::hclust(d, linkage)
  )
  if (linkage == "centroid") tree$height <- sqrt(tree$height)
  list(height = sort(tree$height), cophenetic = stats::cophenetic(tree)[pairs], cluster = stats::cutree(tree, k))
}
