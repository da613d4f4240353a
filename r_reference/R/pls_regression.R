# pls::plsr on all samples, and on each fold's training samples, with both blocks scaled from those alone.

fit_rows <- function(x, y, rows, count, algorithm, scale) {
  unit <- function(block) {
    spread <- apply(block[rows, , drop = FALSE], 2, stats::sd)
    if (scale) ifelse(spread > 0, spread, 1) else rep(1, ncol(block))
  }
  x <- sweep(x, 2, unit(x), "/")
  y_unit <- unit(y)
  training <- list(x = x[rows, , drop = FALSE], y = sweep(y, 2, y_unit, "/")[rows, , drop = FALSE])
  model <- if (algorithm == "simpls") {
    pls::plsr(y ~ x, count, data = training, method = "simpls")
  } else {
    pls::plsr(y ~ x, count, data = training, method = "oscorespls", tol = 1e-12, maxit = 100000)
  }
  list(model = model, predicted = sweep(matrix(stats::predict(model, x, ncomp = count), nrow(x)), 2, y_unit, "*"))
}

pls_regression <- function(x, y, count, algorithm, scale, folds, shown) {
  whole <- fit_rows(x, y, seq_len(nrow(x)), count, algorithm, scale)
  held_out <- y
  for (fold in unique(folds)) {
    held_out[folds == fold, ] <- fit_rows(x, y, folds != fold, count, algorithm, scale)$predicted[folds == fold, ]
  }
  # SIMPLS scales its scores to length 1, and NIPALS its weights.
  weights <- unclass(if (algorithm == "simpls") whole$model$projection else whole$model$loading.weights)
  lengths <- sqrt(colSums(weights^2))
  list(
    scores = sweep(unclass(whole$model$scores), 2, lengths, "/"),
    weights = sweep(weights, 2, lengths, "/")[shown, , drop = FALSE],
    fitted = whole$predicted,
    held_out = held_out
  )
}
