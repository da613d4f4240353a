# voom's log-CPM and weights for counts (genes x samples) after TMM, with sample quality weights if asked.
# Other arguments go to voomWithQualityWeights.
limma_voom <- function(counts, design, quality = FALSE, ...) {
  counts <- edgeR::calcNormFactors(edgeR::DGEList(counts))
  result <- if (quality) limma::voomWithQualityWeights(counts, design, ...) else limma::voom(counts, design)
  list(x = result$E, weights = result$weights)
}
