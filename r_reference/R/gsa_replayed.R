# GSA's set scores for x (genes x samples), and how many of the given permutations reach them on each side.
gsa_replayed <- function(x, y, type, event, sets, orders, score, restandardize, s0_percentile) {
  genes <- as.character(seq_len(nrow(x)))
  fit <- function(f, x, ...) {
    f(x, y, lapply(sets, as.character), genes, method = score, resp.type = type, censoring.status = event, minsize = 1,
      maxsize = nrow(x), restand = !is.null(restandardize), restand.basis = c(restandardize, "catalog")[1], ...)
  }
  observed <- fit(GSA::GSA.func, x, s0.perc = s0_percentile, return.gene.ind = FALSE)
  # GSA() takes no permutations from outside. In this mode it returns its index of the sets, which GSA.func() reuses.
  first <- fit(GSA::GSA, x, s0 = observed$s0, nperms = 20, xl.mode = "firsttime")
  null <- apply(orders, 1, function(order) {
    fit(GSA::GSA.func, x[, order], s0 = observed$s0, first.time = FALSE, return.gene.ind = FALSE, ngenes = first$ngenes,
        gs.mat = first$gs.mat, gs.ind = first$gs.ind, catalog = first$catalog,
        catalog.unique = first$catalog.unique)$scores
  })
  tails(observed$scores, null)
}

tails <- function(observed, null) {
  null <- matrix(null, length(observed))
  slack <- 1e-9 * abs(observed) + 1e-13
  list(
    statistic = observed, effect = observed / (sqrt(rowMeans(cbind(observed, null)^2)) + 1e-300),
    above = rowSums(null >= observed - slack), below = rowSums(null <= observed + slack)
  )
}
