# The pls package's own cross-validation, with its default algorithm, as the benchmarks time it.
pls_cross_validation <- function(x, y, count, folds) {
  pls::plsr(y ~ x, count, scale = TRUE, validation = "CV", segments = folds)$validation$PRESS
}
