# The rotation test of a set's sum of squared effects, with each gene scaled by its moderated deviation under the null:
# by Imhof's integral, by a beta distribution with its two moments, and by limma.
# x is genes x samples; members holds each set's weights.
fry_mixed <- function(x, sets, members, design, trend = FALSE, ...) {
  fit <- limma::eBayes(limma::lmFit(x, design, ...), trend = trend)
  effects <- limma:::.lmEffects(x, design, ncol(design), ...)
  count <- ncol(effects)
  own <- count / (count + fit$df.prior)
  scaled <- effects / sqrt(own * rowMeans(effects^2) + (1 - own) * fit$s2.prior)
  # Samples whose effects, under this design, are the scaled ones.
  contrast <- matrix(c(1, numeric(count - 1)))
  pvals <- mapply(function(set, w) {
    part <- scaled[set, , drop = FALSE] * w
    terms <- eigen(crossprod(part), symmetric = TRUE, only.values = TRUE)$values - sum(part[, 1]^2)
    terms <- terms / sqrt(sum(terms^2))
    span <- diff(range(terms))
    center <- (mean(terms) - min(terms)) / span
    concentration <- center * (1 - center) / (2 * mean((terms - mean(terms))^2) / (count + 2) / span^2) - 1
    beta <- stats::pbeta(-min(terms) / span, center * concentration, (1 - center) * concentration, lower.tail = FALSE)
    integrand <- function(v) {
      products <- outer(terms, exp(v))
      sin(colSums(atan(products)) / 2) * exp(-colSums(log1p(products^2)) / 4)
    }
    # limma overlooks the directions in which a small set has no variance, unless its genes are repeated.
    repeated <- unname(part[rep(seq_along(set), count %/% length(set) + 1), , drop = FALSE])
    c(0.5 + stats::integrate(integrand, -30, 40, rel.tol = 1e-10, subdivisions = 2000)$value / pi, beta,
      limma::fry(repeated, list(seq_len(nrow(repeated))), contrast, contrast = 1, standardize = "none")$PValue.Mixed)
  }, sets, members)
  list(exact = pvals[1, ], beta = pvals[2, ], limma = pvals[3, ])
}
