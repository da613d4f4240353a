# cameraPR on a score for each gene.
limma_camera_preranked <- function(scores, sets, correlation) {
  result <- limma::cameraPR(scores, sets, inter.gene.cor = correlation, sort = FALSE)
  list(pval = result$PValue, up = result$Direction == "Up")
}
