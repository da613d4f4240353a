# Writes Seurat's objects into this folder, with SeuratObject 5: Rscript make_seurat.R
suppressMessages(library(SeuratObject))
counts <- as.sparse(matrix(c(0:10, 0, 0, 2, 2, 2), 4, dimnames = list(LETTERS[1:4], paste0("c", 1:4))))
cells <- data.frame(donor = c("p", "q", "q", "p"), row.names = colnames(counts))

saveRDS(CreateSeuratObject(CreateAssayObject(counts), meta.data = cells), "seurat_3.rds")
whole <- CreateSeuratObject(counts, meta.data = cells)
LayerData(whole, "data") <- log1p(counts)
saveRDS(whole, "seurat_5.rds")
# A layer for each donor, one of which lacks a gene.
apart <- CreateSeuratObject(list(p = counts[-1, c(1, 4)], q = counts[, 2:3]), meta.data = cells)
saveRDS(apart, "seurat_5_split.rds")
