# The usual pipeline on counts (genes x samples): DESeq2's Wald statistic for the design's last column, into fgsea.
deseq2_fgsea_sets <- function(x, sets, design) {
  storage.mode(x) <- "integer"
  samples <- data.frame(group = factor(design[, ncol(design)]))
  fit <- DESeq2::DESeq(DESeq2::DESeqDataSetFromMatrix(x, samples, ~group), quiet = TRUE)
  scores <- setNames(DESeq2::results(fit)$stat, seq_len(nrow(x)))
  names(sets) <- seq_along(sets)
  result <- fgsea::fgsea(lapply(sets, as.character), scores, eps = 1e-10, BPPARAM = BiocParallel::SerialParam())
  rows <- match(names(sets), result$pathway)
  list(pval = result$pval[rows], up = result$ES[rows] > 0)
}
