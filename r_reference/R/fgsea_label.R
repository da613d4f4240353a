# fgsea's own sample permutation test on x (genes x samples), for timing. Sets are a named list of gene names.
fgsea_label <- function(x, genes, labels, sets, permutations, processes) {
  rownames(x) <- genes
  result <- fgsea::fgseaLabel(sets, x, labels, nperm = permutations, minSize = 15, maxSize = 500, nproc = processes)
  list(gene_set = result$pathway, pval = result$pval)
}
