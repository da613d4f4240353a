# topGO's algorithms around globaltest's gt, since topGO's own link to globaltest stops with an error on R 4.2.
# x is samples by genes, and question holds the other arguments of globaltest_gt.
# Uses: topgo, globaltest_gt
topgo_globaltest <- function(terms, child, parent, term, gene, values, picks, node_size, algorithms, statistic, x, question) {
  data <- topgo_data(terms, child, parent, term, gene, values, picks, node_size)
  tested <- function(sets) do.call(globaltest_gt, c(list(x, lapply(sets, match, data@allGenes)), question))
  own_test <- function(group) if (length(topGO::members(group))) tested(list(topGO::members(group)))$pval else 1
  c(
    topgo_results(data, terms, values, algorithms, statistic, own_test),
    tested(topGO::genesInTerm(data, sort(topGO::usedGO(data))))["statistic"]
  )
}
