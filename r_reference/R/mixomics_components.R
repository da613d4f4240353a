# mixOmics' components of two standardised blocks, or of x and classes.
mixomics_components <- function(x, y, count, shown, other_shown, mode, keep = ncol(x), other_keep = NCOL(y),
                                ridges = NULL, classes = NULL, scale = FALSE) {
  exact <- list(ncomp = count, scale = scale, tol = 1e-26, max.iter = 10000)
  keeps <- list(keepX = rep(keep, count), keepY = rep(other_keep, count))
  dense <- keep == ncol(x) && other_keep == NCOL(y)
  fit <- if (!is.null(ridges)) {
    mixOmics::rcc(x, y, count, method = "ridge", lambda1 = ridges[1], lambda2 = ridges[2])
  } else if (!is.null(classes)) {
    do.call(if (dense) mixOmics::plsda else mixOmics::splsda, c(list(x, factor(classes)), exact, if (!dense) keeps[1]))
  } else {
    do.call(if (dense) mixOmics::pls else mixOmics::spls, c(list(x, y, mode = mode), exact, if (!dense) keeps))
  }
  # rcc gives its scores a penalised variance of 1, and pygsa a plain one.
  unit <- function(side, of) sweep(of[[side]], 2, if (is.null(ridges)) 1 else apply(fit$variates[[side]], 2, stats::sd), "/")
  list(
    scores = unit("X", fit$variates), other_scores = unit("Y", fit$variates),
    weights = unit("X", fit$loadings)[shown, , drop = FALSE],
    other_weights = unit("Y", fit$loadings)[other_shown, , drop = FALSE]
  )
}
