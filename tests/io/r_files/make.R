# Writes the files in this folder: Rscript make.R
suppressMessages({library(Biobase); library(SingleCellExperiment); library(edgeR); library(Matrix)})
genes <- c("NA", "1-Mar", "Sjögren β", "it's \"x\"")
x <- matrix(c(0:10, 0), 4, dimnames = list(genes, c("a", "b b", "3")))
samples <- data.frame(group = factor(c("ko", NA, "wt"), c("wt", "ko")), age = c(3L, NA, 5L), ok = c(TRUE, NA, FALSE),
                      site = c("NA", NA, "é"), row.names = colnames(x))
features <- data.frame(symbol = c("A", "B", "C", NA), row.names = genes)
save_as <- function(name, object, ...) saveRDS(object, paste0(name, ".rds"), ...)

save_as("matrix", x, version = 2, compress = "bzip2")
save_as("sparse", as(x, "CsparseMatrix"), compress = "xz")
save_as("triplets", as(x, "TsparseMatrix"))
save_as("frame", data.frame(x, features, check.names = FALSE))
save_as("tibble", data.frame(gene = genes, x, Length = 1:4, check.names = FALSE, row.names = NULL))
save_as("expression_set", ExpressionSet(x, AnnotatedDataFrame(samples), AnnotatedDataFrame(features)))
save_as("dge_list", DGEList(x, samples = samples[-1], genes = features))
ranges <- GRanges("1", IRanges(1:4, width = 5), symbol = features$symbol)
names(ranges) <- genes
save_as("ranged", SummarizedExperiment(list(counts = unname(x)), rowRanges = ranges, colData = samples))
experiment <- SummarizedExperiment(list(x), rowData = features, colData = samples, metadata = list(how = function(x) x))
rownames(experiment)[4] <- "renamed"
save_as("renamed", experiment)
save_as("single_cell", SingleCellExperiment(list(logcounts = log1p(x), counts = as(x, "CsparseMatrix")),
                                            rowData = features, colData = samples, reducedDims = list(PCA = diag(3))))
save_as("entrez", matrix(c(1L, NA, 3L, 4L), 2, dimnames = list(c(7157, 672), 1:2)))
save_as("model", y ~ x)
save_as("elist", new("EList", list(E = x, weights = unname(x) + 1, targets = samples)))
results <- DataFrame(baseMean = 9, log2FoldChange = c(1, -1, 0, 2), stat = c(2, -2, 0, 3), pvalue = 0.04, row.names = genes)
save_as("results", results)
save_as("scores", c(A = 2, B = -1))

# What plots and fitted models hold: bytecode, promises, namespaces, packages, raw bytes and a copy of some data.
lazy <- (function(unused) function() unused)(1 + 1)
compiled <- compiler::cmpfun(eval(call("function", as.pairlist(alist(a = )), call("f", y ~ a, quote(function(b = 1) b)))))
plot <- structure(list(data = features, lazy, compiled, .BaseNamespaceEnv, as.environment("package:stats"), as.raw(1:3),
                       as.pairlist(1:2000)), class = "plot")
suppressWarnings(save(plot, results, x, file = "with_code.rda"))

study <- list(gene = as.data.frame(t(x)), diet = factor(c("low", "high", "low")), clinic = samples[3:1, ], id = features)
sets <- list(`NA` = genes[1:2], `a/b "c"` = factor(genes[4:3]), entrez = c(7157, 100000, NA), none = character(),
             deferred = as.character(c(100287102L, 10L, 1230000L)), deferred_double = as.character(c(100287102, 10)),
             twice = "A", twice = "B")
save(x, study, sets, file = "workspace.rda")
