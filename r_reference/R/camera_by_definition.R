# camera as lm of the genes' scores on the members' weights, with the slope's variance inflated by the correlation.
# limma reports neither that t nor that slope, and takes no such weights. With a design, x is genes x samples, and the
# scores come from limma's fit. Without one, x is the scores. A correlation of NULL is estimated from the residuals.
camera_by_definition <- function(x, sets, members, correlation = NULL, design = NULL, trend = FALSE, ...) {
  scores <- x
  df <- NROW(x) - 2
  if (!is.null(design)) {
    fit <- limma::eBayes(limma::lmFit(x, design, ...), trend = trend)
    scores <- limma::zscoreT(fit$t[, ncol(design)], fit$df.total, approx = TRUE, method = "hill")
  }
  if (is.null(correlation)) {
    residuals <- limma:::.lmEffects(x, design, ncol(design), ...)[, -1, drop = FALSE]
    residuals <- residuals / sqrt(rowSums(residuals^2))
    df <- min(df, ncol(residuals))
  }
  rows <- mapply(function(set, w) {
    w <- w / mean(abs(w))
    pairs <- sum(abs(w))^2 - sum(w^2)
    shared <- if (is.null(correlation)) sum((w %*% residuals[set, , drop = FALSE])^2) - sum(w^2) else correlation * pairs
    line <- summary(stats::lm(scores ~ replace(numeric(length(scores)), set, w)))
    slope <- line$coefficients[2, ]
    t <- slope[[1]] / sqrt(slope[[2]]^2 + line$sigma^2 * max(shared, 0) / sum(w^2)^2)
    c(t, slope[[1]] * mean(w^2), c(correlation, if (pairs > 0) shared / pairs else 0)[1])
  }, sets, members)
  list(statistic = rows[1, ], effect = rows[2, ], correlation = rows[3, ], pval = 2 * stats::pt(-abs(rows[1, ]), df))
}
