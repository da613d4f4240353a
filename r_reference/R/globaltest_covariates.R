# globaltest's dendrogram of one set's genes, with its inheritance-adjusted p-values. x is samples by genes.
# Each cluster is named by its genes' positions.
# Uses: globaltest_gt
globaltest_covariates <- function(x, directional, ...) {
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  tree <- globaltest::covariates(gt_object(x, NULL, directional = directional, ...), alpha = 1, trace = FALSE)
  c(gt_columns(tree), list(
    size = lengths(tree@subsets),
    fwer = tree@extra$inheritance,
    genes = vapply(tree@subsets, function(set) paste(sort(as.integer(sub("g", "", set))), collapse = " "), "")
  ), list(height = vapply(tree@subsets, joined_at, 0, x = x, directional = directional)))
}

joined_at <- function(set, x, directional) {
  if (length(set) == 1) return(0)
  correlations <- stats::cor(x[, as.integer(sub("g", "", set))])
  max(stats::hclust(stats::as.dist(1 - if (directional) correlations else abs(correlations)), "average")$height)
}
