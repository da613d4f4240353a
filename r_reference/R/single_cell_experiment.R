# A SingleCellExperiment. An assay is a matrix of genes x samples, or a list of the parts of a sparse one.
single_cell_experiment <- function(assays, samples, genes, names, embeddings) {
  as_assay <- function(assay) {
    if (is.list(assay)) assay <- do.call(Matrix::sparseMatrix, c(assay, index1 = FALSE))
    `dimnames<-`(assay, names)
  }
  as_table <- function(frame, names) S4Vectors::DataFrame(frame, row.names = names, check.names = FALSE)
  SingleCellExperiment::SingleCellExperiment(
    lapply(assays, as_assay),
    rowData = as_table(genes, names[[1]]), colData = as_table(samples, names[[2]]), reducedDims = embeddings
  )
}
