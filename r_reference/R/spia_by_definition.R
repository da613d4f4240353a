# Tarca's (2009) total accumulation, pNDE and pPERT, by their definitions. `changes` is 0 for genes not picked.
# Each graph has `signs` ([source, target]) and `at`, each node's place in `changes`, or 0 if it was not measured.
spia_by_definition <- function(changes, graphs, draws) {
  picked <- changes[changes != 0]
  each <- vapply(graphs, function(graph) {
    nodes <- length(graph$at)
    signs <- matrix(graph$signs, nodes)
    passes <- t(signs / pmax(rowSums(abs(signs)), 1))
    measured <- which(graph$at > 0)
    own <- replace(numeric(nodes), measured, changes[graph$at[measured]])
    hits <- sum(own != 0)
    ora <- phyper(hits - 1, length(picked), length(changes) - length(picked), length(measured), lower.tail = FALSE)
    if (rcond(diag(nodes) - passes) < 1e-12) return(c(0, ora, 1, hits, 1, 0, 0, 0, 0))
    accumulate <- function(change) colSums(solve(diag(nodes) - passes, change) - change)
    placed <- replicate(draws, replace(
      numeric(nodes), measured[sample.int(length(measured), hits)], picked[sample.int(length(picked), hits, TRUE)]
    ))
    total <- accumulate(matrix(own))
    null <- accumulate(matrix(placed, nodes))
    flat <- all(abs(accumulate(diag(nodes))[measured]) < 1e-12)
    # Where another sample's median may lie, by five standard errors of its rank.
    middle <- quantile(null, 0.5 + c(-1, 1) * min(5 * sqrt(0.5 / draws), 0.5), names = FALSE, type = 1)
    spread <- sd(null)
    fewer <- min(sum(null >= total - 1e-9), sum(null <= total + 1e-9))
    c(total, ora, min(1, 2 * (fewer + 1) / (draws + 1)), hits, flat, middle, spread, sqrt(var((null - mean(null))^2) / draws) / (2 * spread + 1e-300))
  }, numeric(9))
  names <- c("accumulation", "pval_ora", "pval_perturbation", "hits", "flat", "low", "high", "spread", "spread_error")
  setNames(lapply(seq_along(names), function(row) each[row, ]), names)
}
