# topGO as it is usually run: on GO.db and org.Hs.eg.db, with gene symbols.

kept <- new.env()

# With keep_graph, the graph of the last call is used again if the genes are the same, so that only the test takes time.
topgo_human <- function(picked, universe, algorithm, namespace = "BP", keep_graph = FALSE) {
  library(topGO)
  library(org.Hs.eg.db)
  question <- list(picked, universe, namespace)
  if (!keep_graph || !identical(kept$question, question)) {
    kept$data <- methods::new(
      "topGOdata",
      ontology = namespace, allGenes = stats::setNames(factor(as.integer(universe %in% picked)), universe),
      nodeSize = 5, annot = topGO::annFUN.org, mapping = "org.Hs.eg.db", ID = "symbol"
    )
    kept$question <- question
  }
  if (is.null(algorithm)) {
    return(NULL)
  }
  pvals <- topGO::score(topGO::runTest(kept$data, algorithm = algorithm, statistic = "fisher"))
  list(term = names(pvals), pval = pvals)
}
