# Preranked GSEA by fgsea. Scores are a named vector, and sets a named list of gene names.
fgsea_multilevel <- function(scores, sets, weight = 1, score_type = "std", least = 1e-50, draws = 1000, cores = 1) {
  result <- fgsea::fgseaMultilevel(sets, scores, gseaParam = weight, scoreType = score_type, eps = least,
                                   nPermSimple = draws, nproc = cores)
  rows <- match(names(sets), result$pathway)
  list(statistic = result$ES[rows], effect = result$NES[rows], pval = result$pval[rows],
       log2err = result$log2err[rows], leading_edge = lengths(result$leadingEdge)[rows])
}
