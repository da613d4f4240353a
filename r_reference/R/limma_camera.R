# camera on x (genes x samples), testing the design's last column. A correlation of NULL is estimated for each set.
limma_camera <- function(x, sets, design, correlation = NULL, trend = FALSE, weights = NULL) {
  result <- limma::camera(x, sets, design, weights = weights, inter.gene.cor = c(correlation, NA)[1],
                          trend.var = trend, sort = FALSE)
  list(pval = result$PValue, up = result$Direction == "Up", correlation = result$Correlation)
}
