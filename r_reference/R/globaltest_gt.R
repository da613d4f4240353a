# globaltest's gt for each set. x is samples by genes, and null holds the null model's columns, the intercept first.
globaltest_gt <- function(x, sets, ...) gt_columns(gt_object(x, sets, ...))

gt_columns <- function(test) {
  result <- test@result
  list(pval = result[, 1], statistic = result[, 2], expected = result[, 3], std_dev = result[, 4])
}

# Without sets, it tests all the genes.
gt_object <- function(x, sets, outcome, null, model, event = NULL, stratum = NULL, shift = NULL, standardize = FALSE,
                      directional = FALSE, permutations = 0) {
  # gt looks for strata() on the search path.
  if (!is.null(stratum)) library(survival)
  colnames(x) <- paste0("g", seq_len(ncol(x)))
  y <- switch(model, cox = survival::Surv(outcome, event), logistic = , multinomial = factor(outcome), outcome)
  # gt adds the intercept, and for a Cox model takes covariates only as a formula.
  covariates <- as.data.frame(null[, -1, drop = FALSE])
  terms <- c("1", names(covariates), if (!is.null(stratum)) "strata(stratum)", if (!is.null(shift)) "offset(shift)")
  formula <- stats::reformulate(terms, "y")
  data <- cbind(covariates, stratum = if (is.null(stratum)) 1 else stratum, shift = if (is.null(shift)) 0 else shift)
  if (is.null(sets)) {
    return(globaltest::gt(formula, x, data = data, model = model, standardize = standardize, directional = directional))
  }
  globaltest::gt(
    formula, x, data = data, model = model,
    subsets = stats::setNames(lapply(sets, function(set) colnames(x)[set]), seq_along(sets)),
    standardize = standardize, directional = directional, permutations = permutations
  )
}
