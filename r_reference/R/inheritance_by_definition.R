# Each cluster's p-value by Imhof's integral, and globaltest's inheritance procedure on those. study holds the genes,
# and clusters their positions, from the whole set down.
# Uses: kernel_score
inheritance_by_definition <- function(study, clusters, directional) {
  x <- residual_maker(study) %*% t(study$x)
  names(clusters) <- seq_along(clusters)
  test <- function(genes) {
    own <- study$x[as.integer(genes), , drop = FALSE]
    own <- rbind(own, sqrt(directional) * colSums(own))
    kernel_score(utils::modifyList(study, list(x = own)), list(seq_len(nrow(own))), "linear")$pval
  }
  correlations <- stats::cor(x)
  tree <- stats::hclust(stats::as.dist(1 - if (directional) correlations else abs(correlations)), "average")
  tree$labels <- as.character(seq_len(ncol(x)))
  weights <- stats::setNames(colSums(x^2), tree$labels)
  adjusted <- globaltest::inheritance(test, tree, weights, Shaffer = TRUE, trace = FALSE)
  pval <- vapply(clusters, test, 0)
  # Its rows are named by their path in the tree, and are found here by their p-values.
  list(pval = pval, fwer = adjusted[vapply(pval, function(p) which.min(abs(adjusted[, 1] - p)), 0), 2])
}
