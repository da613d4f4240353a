# Each gene's influence on the global test in the linear model. study is as for gene_statistic.
# Uses: kernel_score
influences_by_definition <- function(study) {
  adjust <- residual_maker(study)
  x <- adjust %*% t(study$x)
  squares <- colSums(x^2)
  list(
    influence = sum(diag(adjust)) * colMeans(crossprod(outcome_basis(study), x)^2),
    expected_influence = squares, weight = squares / max(squares)
  )
}
