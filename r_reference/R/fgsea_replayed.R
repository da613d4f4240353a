# Enrichment scores by fgsea, of the observed ranking and of each given permutation of the samples.
# Uses: gene_statistic
fgsea_replayed <- function(study, sets, orders, statistic, weight, upper_only) {
  scores_in <- function(study) enrichment_scores(gene_statistic(study, statistic)$statistic, sets, weight, upper_only)
  observed <- scores_in(study)
  # The observed arrangement is one of the draws.
  null <- cbind(observed, matrix(apply(orders, 1, function(order) scores_in(permuted(study, order))), length(sets)))
  side <- if (upper_only) 1 else sign(observed)
  same_sign <- null * side >= 0
  c(error_rates(null), list(
    statistic = observed,
    effect = observed / (rowSums(abs(null) * same_sign) / rowSums(same_sign)),
    pval = rowSums(null * side >= abs(observed) * (1 - 1e-9)) / rowSums(same_sign),
    leading_edge = leading_edge_sizes(gene_statistic(study, statistic)$statistic, sets, weight, upper_only)
  ))
}

# Subramanian's FDR and FWER, from sets x arrangements of scores, the observed ones first.
error_rates <- function(scores) {
  typical <- function(side) rowSums(pmax(side * scores, 0)) / rowSums(side * scores >= 0)
  nes <- ifelse(scores == 0, 0, scores / ifelse(scores > 0, typical(1), typical(-1)))
  rates <- vapply(nes[, 1], function(own) {
    if (own == 0) return(c(1, 1))
    same_sign <- nes * sign(own) > 0
    reach <- nes * sign(own) >= abs(own) * (1 - 1e-9)
    c(min(1, mean(reach[same_sign]) / mean(reach[same_sign[, 1], 1])), mean(colSums(reach) > 0))
  }, numeric(2))
  list(fdr = rates[1, ], fwer = rates[2, ])
}

enrichment_scores <- function(scores, sets, weight, upper_only) {
  # A permutation of a small design can leave no effect in any gene, but for rounding error.
  if (max(abs(scores)) < 1e-10) return(numeric(length(sets)))
  ranked <- ranking(scores)
  # The routine behind fgseaLabel: calcGseaStat, set by set, would take far longer.
  result <- fgsea:::calcGseaStatBatchCpp(abs(ranked$sorted)^weight, sets, ranked$rank)
  one_by_one <- if (upper_only || any(ranked$tied)) vapply(sets, function(set) upper_only || any(ranked$tied[set]), NA)
  result[one_by_one] <- vapply(sets[one_by_one], function(set) {
    # A tie is one step, so the peak is fgsea's with members last among their ties, and the trough with them first.
    at <- sort(ranked$rank[set])
    step <- seq_along(at)
    peak <- fgsea::calcGseaStat(ranked$sorted, rev(cummin(rev(ranked$last[at] - step))) + step, weight, scoreType = "pos")
    trough <- fgsea::calcGseaStat(ranked$sorted, cummax(ranked$first[at] - step) + step, weight, scoreType = "neg")
    if (upper_only || peak + trough > 1e-10) peak else if (peak + trough < -1e-10) trough else 0
  }, 0)
  result
}

# NA where a tie makes fgsea's leading edge depend on the order of the genes.
leading_edge_sizes <- function(scores, sets, weight, upper_only) {
  ranked <- ranking(scores)
  vapply(sets, function(set) {
    if (any(ranked$tied[set]) || weight == 0) return(NA)
    length(fgsea::calcGseaStat(ranked$sorted, ranked$rank[set], weight, returnLeadingEdge = TRUE)$leadingEdge)
  }, 0)
}

ranking <- function(scores) {
  sorted <- sort(scores, decreasing = TRUE)
  run <- cumsum(c(TRUE, -diff(sorted) > 1e-12 * max(abs(scores))))
  rank <- order(order(scores, decreasing = TRUE))
  first <- match(run, run)
  last <- findInterval(run, run)
  list(sorted = sorted, rank = rank, first = first, last = last, tied = (first < last)[rank])
}
