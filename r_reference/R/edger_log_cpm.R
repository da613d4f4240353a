# TMM log-CPM of counts (genes x samples), after edgeR's filter for groups of min_samples, if that is given.
edger_log_cpm <- function(counts, min_samples = NULL) {
  kept <- rep(TRUE, nrow(counts))
  if (!is.null(min_samples)) {
    # A design of one column with this many ones has one over that as its largest leverage.
    kept <- edgeR::filterByExpr(counts, design = cbind(as.numeric(seq_len(ncol(counts)) <= min_samples)))
  }
  libraries <- edgeR::calcNormFactors(edgeR::DGEList(counts[kept, , drop = FALSE]))
  list(kept = kept, factors = libraries$samples$norm.factors, values = edgeR::cpm(libraries, log = TRUE))
}
