# GSVA and ssGSEA scores (samples x sets) from their papers, with tied genes sharing a rank and making one step.
# `levels` is genes x samples: the kernel estimates for GSVA, and expression for ssGSEA.
scores_with_ties <- function(levels, sets, method, weight, rescale) {
  genes <- nrow(levels)
  one_sample <- function(values) {
    rising <- rank(values)
    steps <- if (method == "gsva") abs(rising - genes / 2)^weight else rising^weight
    ends <- rank(-values, ties.method = "max")
    starts <- rank(-values, ties.method = "min") - 1
    vapply(sets, function(set) {
      others <- genes - length(set)
      if (method == "ssgsea") return(weighted.mean(rising[set], steps[set]) - sum(rising[-set]) / others)
      passed <- outer(c(starts[set], ends[set]), ends[set], ">=")
      sums <- passed %*% steps[set] / sum(steps[set]) - (c(starts[set], ends[set]) - rowSums(passed)) / others
      max(sums, 0) + min(sums, 0)
    }, 0)
  }
  scores <- t(matrix(apply(levels, 2, one_sample), length(sets)))
  if (method == "ssgsea" && rescale) scores / diff(range(scores)) else scores
}
