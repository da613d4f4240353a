# GSA's own permutation test on x (genes x samples) with groups 1 and 2, for timing. Sets are a list of gene names.
gsa_two_class <- function(x, genes, groups, sets, permutations) {
  result <- GSA::GSA(x, groups, sets, genes, resp.type = "Two class unpaired", nperms = permutations)
  list(statistic = result$GSA.scores, pval_up = result$pvalues.hi, pval_down = result$pvalues.lo)
}
