# romer on log-CPM (genes x samples), testing the design's last column, as a two-sided test of 1,999 rotations.
limma_romer <- function(x, sets, design) {
  result <- limma::romer(x, sets, design, nrot = 1999)
  list(pval = pmin(2 * pmin(result[, "Up"], result[, "Down"]), 1), up = result[, "Up"] < result[, "Down"])
}
