# Scores of samples x sets from genes x samples. `sets` holds each set's row numbers.
gsva_scores <- function(x, sets, method, weight, rescale) {
  dimnames(x) <- list(paste0("g", seq_len(nrow(x))), paste0("s", seq_len(ncol(x))))
  sets <- lapply(sets, function(rows) rownames(x)[rows])
  names(sets) <- paste0("set", seq_along(sets))
  scores <- if (utils::packageVersion("GSVA") < "1.50") {
    GSVA::gsva(x, sets, method = method, kcdf = "Gaussian", tau = weight, ssgsea.norm = rescale, verbose = FALSE)
  } else {
    GSVA::gsva(switch(method,
      gsva = GSVA::gsvaParam(x, sets, kcdf = "Gaussian", tau = weight),
      ssgsea = GSVA::ssgseaParam(x, sets, alpha = weight, normalize = rescale),
      zscore = GSVA::zscoreParam(x, sets),
      plage = GSVA::plageParam(x, sets)
    ), verbose = FALSE)
  }
  t(scores[names(sets), , drop = FALSE])
}
