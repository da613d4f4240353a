# topGO on any graph of terms. Terms and genes come as positions, counted from 1.

# child and parent are the edges, term and gene the direct annotations. values has one number per gene: 1 or 0 for
# picked or not when picks is TRUE, and otherwise a score for which small is best. algorithms holds the options of
# each, by its name. mended runs them with one of the tests below in place of topGO's own.
# Uses: term_effects
topgo <- function(terms, child, parent, term, gene, values, picks, node_size, algorithms, statistic, mended = FALSE) {
  # topGO's sum test takes large scores for best, whatever it is told, and keeps its draws in the workspace.
  data <- topgo_data(terms, child, parent, term, gene, if (statistic == "sum") -values else values, picks, node_size)
  if (statistic == "sum") {
    on.exit(rm(".PERMSUM.MAT", ".PERMSUM.LOOKUP", envir = globalenv()))
    topGO::permSumStats.all(data, 5000)
  }
  own_test <- if (mended) switch(statistic, t = t_of_one_outside, ks = ks_with_ties, sum = sum_by_sampling)
  topgo_results(data, terms, values, algorithms, statistic, own_test)
}

topgo_results <- function(data, terms, values, algorithms, statistic, own_test) {
  used <- sort(topGO::usedGO(data))
  pvals <- Map(function(algorithm, options) {
    result <- if (is.null(own_test)) {
      do.call(topGO::runTest, c(list(data, algorithm = algorithm, statistic = statistic), options))
    } else {
      test <- c(list(paste0(algorithm, "Score"), testStatistic = own_test, name = statistic), options)
      topGO::getSigGroups(data, do.call(methods::new, test))
    }
    topGO::score(result)[used]
  }, names(algorithms), algorithms)
  levels <- topGO::buildLevels(topGO::graph(data))$nodes2level
  members <- lapply(topGO::genesInTerm(data, used), match, topGO::genes(data))
  c(pvals, term_effects(members, values[data@feasible], statistic), list(
    term = match(used, ids_of("T", terms)),
    size = topGO::countGenesInTerm(data, used),
    level = unlist(mget(used, envir = levels))
  ))
}

# Members come last among their ties, so that a tie is one step.
ks_with_ties <- function(group) {
  inside <- topGO::allMembers(group) %in% topGO::members(group)
  if (all(inside) || !any(inside)) return(1)
  place <- order(order(topGO::allScore(group), inside))
  stats::ks.test(place[inside], place[!inside], alternative = "greater")$p.value
}

# Random sets come from the genes that have not been removed.
sum_by_sampling <- function(group) {
  scores <- topGO::allScore(group)
  own <- scores[topGO::allMembers(group) %in% topGO::members(group)]
  sums <- vapply(seq_len(5000), function(draw) sum(scores[sample.int(length(scores), length(own))]), 0)
  mean(c(TRUE, sums >= sum(own) - 1e-9))
}

t_of_one_outside <- function(group) {
  inside <- topGO::allMembers(group) %in% topGO::members(group)
  if (sum(!inside) != 1 || !any(inside)) return(topGO::GOtTest(group))
  scores <- topGO::allScore(group)
  (1 + sum(scores[inside] >= scores[!inside])) / (length(scores) + 1)
}

ids_of <- function(prefix, count) sprintf("%s%07d", prefix, seq_len(count))

# topGO's constructor takes its graph from GO.db, so the object is put together from the same parts here.
topgo_data <- function(terms, child, parent, term, gene, values, picks, node_size) {
  library(topGO)
  ids <- ids_of("T", terms)
  genes <- ids_of("G", length(values))
  edges <- lapply(split(parent, factor(child, seq_len(terms))), function(to) list(edges = to, weights = to * 0))
  dag <- graph::graphNEL(ids, stats::setNames(edges, ids), edgemode = "directed")
  dag <- topGO::inducedGraph(dag, ids[unique(term)])
  dag <- topGO:::mapGenes2GOgraph(dag, split(genes[gene], ids[term]), nodeLevel = topGO::buildLevels(dag))

  data <- methods::getClass("topGOdata")@prototype
  class(data) <- methods::getClass("topGOdata")@className
  data@ontology <- "BP"
  data@allGenes <- genes
  data@allScores <- values
  data@geneSelectionFun <- if (picks) function(x) x == 1 else function(x) rep(TRUE, length(x))
  data@feasible <- seq_along(genes) %in% gene
  data@nodeSize <- as.integer(node_size)
  data@graph <- dag
  sizes <- topGO::countGenesInTerm(data)
  data@graph <- graph::subGraph(names(sizes)[sizes >= node_size], dag)
  data
}
