# globaltest's gt for each set. x is samples by genes, and null holds the null model's columns, the intercept first.
globaltest_gt <- function(x, sets, outcome, null, model, event = NULL, stratum = NULL, standardize = FALSE,
                          directional = FALSE, permutations = 0) {
  # gt looks for strata() on the search path.
  if (!is.null(stratum)) library(survival)
  colnames(x) <- paste0("g", seq_len(ncol(x)))
  y <- switch(model, cox = survival::Surv(outcome, event), logistic = , multinomial = factor(outcome), outcome)
  # gt adds the intercept, and for a Cox model takes covariates only as a formula.
  covariates <- as.data.frame(null[, -1, drop = FALSE])
  formula <- stats::reformulate(c("1", names(covariates), if (!is.null(stratum)) "strata(stratum)"), "y")
  test <- globaltest::gt(
    formula, x,
    data = cbind(covariates, stratum = if (is.null(stratum)) 1 else stratum), model = model,
    subsets = stats::setNames(lapply(sets, function(set) colnames(x)[set]), seq_along(sets)),
    standardize = standardize, directional = directional, permutations = permutations
  )
  result <- test@result
  list(pval = result[, 1], statistic = result[, 2], expected = result[, 3], std_dev = result[, 4])
}
