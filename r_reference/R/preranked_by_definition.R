# Subramanian's enrichment score with each tie as one step, against random sets of the same size.
preranked_by_definition <- function(scores, sets, weight, direction, draws) {
  genes <- length(scores)
  place <- rank(-scores, ties.method = "first")
  sorted <- sort(scores, decreasing = TRUE)
  first <- match(sorted, sorted)
  last <- findInterval(-sorted, -sorted)
  # The sum peaks where a member's tie ends, and is lowest where one starts.
  score <- function(at) {
    steps <- abs(sorted[at])^weight
    gained <- c(0, cumsum(if (sum(steps) > 0) steps / sum(steps) else rep(1 / length(at), length(at))))
    running <- function(passed) {
      members <- findInterval(passed, at)
      gained[members + 1] - (passed - members) / (genes - length(at))
    }
    peak <- max(0, running(last[at]))
    trough <- min(0, running(first[at] - 1))
    switch(direction, up = peak, down = trough, if (abs(peak + trough) < 1e-10) 0 else if (peak > -trough) peak else trough)
  }
  sizes <- unique(lengths(sets))
  nulls <- lapply(sizes, function(size) replicate(draws, score(sort.int(sample.int(genes, size), method = "radix"))))
  rows <- sapply(sets, function(set) {
    observed <- score(sort(place[set]))
    null <- nulls[[match(length(set), sizes)]]
    null <- abs(null[null * observed >= 0])
    reached <- sum(null >= abs(observed) * (1 - 1e-9))
    c(observed, observed / mean(c(null, abs(observed))), (reached + 1) / (length(null) + 1), length(null))
  })
  list(statistic = rows[1, ], effect = rows[2, ], pval = rows[3, ], same_sign = rows[4, ])
}
