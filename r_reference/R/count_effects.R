# How far each set's count of picked genes is from what the genes' chances of being picked would give.
count_effects <- function(sets, picked, chances) {
  is_picked <- seq_along(chances) %in% picked
  rows <- vapply(sets, function(set) {
    cells <- tabulate(1 + is_picked + 2 * seq_along(chances) %in% set, 4) + 0.5
    odds <- if (length(set) < length(chances)) mean(chances[set]) / mean(chances[-set]) else 1
    expected <- length(picked) * sum(chances[set]) / sum(chances)
    c(log(cells[1] * cells[4] / (cells[2] * cells[3] * odds)), expected, sum(is_picked[set]) / expected)
  }, numeric(3))
  list(effect = rows[1, ], expected = rows[2, ], fold_enrichment = rows[3, ])
}
