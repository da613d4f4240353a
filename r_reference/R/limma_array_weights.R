# Sample quality weights by REML, for x (genes x samples).
limma_array_weights <- function(x, design) {
  limma::arrayWeights(x, design, method = "reml", tol = 1e-12, maxiter = 500)
}
