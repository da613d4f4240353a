# TMM log-CPM of counts (genes x samples), after edgeR's filter for groups of min_samples, if that is given.
edger_log_cpm <- function(counts, min_samples = NULL) {
  kept <- rep(TRUE, nrow(counts))
  if (!is.null(min_samples)) {
    # One group of that size, and the other samples in none.
    kept <- edgeR::filterByExpr(counts, group = ifelse(seq_len(ncol(counts)) <= min_samples, 1, NA))
  }
  libraries <- edgeR::calcNormFactors(edgeR::DGEList(counts[kept, , drop = FALSE]))
  list(kept = kept, factors = libraries$samples$norm.factors, values = edgeR::cpm(libraries, log = TRUE))
}
