# DIANA of the rows of x and nothing else, as the benchmarks time it.
cluster_diana <- function(x) {
  cluster::diana(x, keep.diss = FALSE, keep.data = FALSE)$height
}
