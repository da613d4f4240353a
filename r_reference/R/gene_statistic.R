# A statistic, effect and p-value for each gene, from limma, survival or base R's tests.
# study holds x (genes x samples), the null and tested columns of the design, outcome, event, blocks (their
# count), signed and trend.
gene_statistic <- function(study, statistic) {
  # R's tests stop, or report rounding error, for a constant gene. It gets what pygsa documents, and is in no prior.
  varies <- rowSums(study$x != study$x[, 1]) > 0
  study$x <- study$x[varies, , drop = FALSE]
  result <- if (is.null(study$event)) varying_statistic(study, statistic) else by_gene(study$x, cox_score, study)
  constant <- c(statistic = 0, effect = 0, pval = 1)[names(result)]
  Map(function(values, otherwise) replace(rep(otherwise, length(varies)), varies, values), result, constant)
}

varying_statistic <- function(study, statistic) {
  result <- linear_statistic(study, moderated = startsWith(statistic, "moderated"),
                             as_t = study$signed && !statistic %in% c("f", "moderated_f"))
  group <- study$outcome == 1
  noise <- function(values) {
    least <- max(stats::sd(values), 0.2 * abs(mean(values)))
    if (least == 0) 0.2 else least
  }
  own <- switch(statistic,
    log_fold_change = list(statistic = result$effect),
    signal_to_noise = by_gene(study$x, function(gene) {
      c(statistic = (mean(gene[group]) - mean(gene[!group])) / (noise(gene[group]) + noise(gene[!group])))
    }),
    welch = by_gene(study$x, function(gene) {
      test <- stats::t.test(gene[group], gene[!group])
      c(statistic = test$statistic[[1]], pval = test$p.value)
    }),
    wilcoxon = by_gene(study$x, function(gene) {
      test <- stats::wilcox.test(gene[group], gene[!group], exact = FALSE, correct = FALSE)
      side <- sign(test$statistic[[1]] - sum(group) * sum(!group) / 2)
      c(statistic = -side * stats::qnorm(test$p.value / 2), pval = test$p.value)
    }),
    list()
  )
  utils::modifyList(result, own)
}

# The study with its samples in this order. With blocks or covariates, only the null model's residuals move.
permuted <- function(study, order) {
  fitted <- if (ncol(study$null) > 1) t(qr.fitted(qr(study$null), t(study$x))) else 0
  study$x <- fitted + (study$x - fitted)[, order, drop = FALSE]
  study
}

linear_statistic <- function(study, moderated, as_t) {
  design <- cbind(study$null, study$tested)
  tested <- seq_len(ncol(study$tested)) + ncol(study$null)
  fit <- limma::lmFit(study$x, design)[, tested]
  df <- fit$df.residual
  residual <- fit$sigma^2 * df
  total <- colSums(qr.resid(qr(study$null), t(study$x))^2)
  effect <- if (study$signed) fit$coefficients[, 1] else 1 - residual / total
  if (moderated) {
    fit <- limma::eBayes(fit, trend = study$trend)
    statistic <- if (as_t) fit$t[, 1] else fit$F
    pval <- if (study$signed) fit$p.value[, 1] else fit$F.p.value
  } else {
    f <- (total - residual) / length(tested) / fit$sigma^2
    t <- fit$coefficients[, 1] / fit$stdev.unscaled[, 1] / fit$sigma
    statistic <- if (as_t) t else f
    pval <- stats::pf(if (study$signed) t^2 else f, length(tested), df, lower.tail = FALSE)
  }
  list(statistic = statistic, effect = effect, pval = pval)
}

# The score test of one more term at the null model's fit, with Breslow's ties.
cox_score <- function(gene, study) {
  time <- survival::Surv(study$outcome, study$event)
  block <- max.col(study$null[, seq_len(study$blocks), drop = FALSE])
  covariates <- study$null[, -seq_len(study$blocks), drop = FALSE]
  fit <- function(x, ...) {
    survival::coxph.fit(x, time, block, offset = NULL, weights = NULL, method = "breslow", rownames = NULL, ...)
  }
  null <- if (ncol(covariates)) fit(covariates, init = NULL, control = survival::coxph.control(eps = 1e-11))
  start <- fit(cbind(covariates, gene), init = c(null$coefficients, 0), control = survival::coxph.control(iter.max = 0))
  z <- sign(sum(start$residuals * gene)) * sqrt(start$score)
  c(statistic = z, effect = z * sqrt(start$var[length(start$var)]), pval = stats::pchisq(start$score, 1, lower.tail = FALSE))
}

by_gene <- function(x, test, ...) {
  as.list(as.data.frame(do.call(rbind, apply(x, 1, test, ..., simplify = FALSE))))
}
