# One-sided tests of each set's count of picked genes, by base R. Sets and picked are positions in the universe.
count_test <- function(sets, picked, universe, test, depletion = FALSE) {
  hits <- vapply(sets, function(set) sum(set %in% picked), 0)
  side <- if (depletion) "less" else "greater"
  pval <- mapply(function(hits, size) {
    cells <- matrix(c(hits, size - hits, length(picked) - hits, universe - size - length(picked) + hits), 2)
    switch(test,
      fisher = stats::fisher.test(cells, alternative = side, conf.int = FALSE)$p.value,
      hypergeometric = stats::phyper(hits - !depletion, size, universe - size, length(picked), lower.tail = depletion),
      binomial = stats::binom.test(hits, length(picked), size / universe, alternative = side)$p.value,
      chi_square = stats::prop.test(cells, alternative = side, correct = FALSE)$p.value,
      z = stats::prop.test(hits, length(picked), size / universe, alternative = side, correct = FALSE)$p.value
    )
  }, hits, lengths(sets))
  list(statistic = hits, pval = pval, padj = stats::p.adjust(pval, "BH"))
}
