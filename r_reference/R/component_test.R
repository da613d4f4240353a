# Tests of each set's principal components, from prcomp, cancor and the analysis of variance. With orders, a row per
# permutation, p is from those.
component_test <- function(study, sets, rule, test, supervised, scale, orders) {
  null <- qr(study$null)
  df <- nrow(study$null) - null$rank
  x <- qr.resid(null, t(study$x))
  x[, colSums(x^2) <= 1e-26 * rowSums(study$x^2)] <- 0
  if (scale) x <- sweep(x, 2, pmax(sqrt(colSums(x^2) / df), 1e-150), "/")
  outcome <- qr.Q(qr(qr.resid(null, if (is.null(study$event)) study$tested else cox_residuals(study))))

  components <- function(genes, y) {
    if (!is.null(supervised)) {
      keep <- if (supervised >= 1) supervised else ceiling(supervised * length(genes) - 1e-9)
      related <- colSums(crossprod(y, x[, genes, drop = FALSE])^2) / pmax(colSums(x[, genes, drop = FALSE]^2), 1e-300)
      genes <- utils::head(genes[order(-related)], keep)
    }
    pca <- stats::prcomp(x[, genes, drop = FALSE], center = FALSE)
    variances <- colSums(pca$x^2) / df
    count <- component_count(variances[variances > 1e-10 * variances[1]], df + 1, rule)
    scores <- pca$x[, seq_len(min(count, df - ncol(y))), drop = FALSE]
    if (test == "wilcoxon") cbind(rank(scores) - (length(scores) + 1) / 2) else scores
  }
  share <- function(genes, y) sum(qr.fitted(qr(components(genes, y)), y)^2) / sum(y^2)

  one <- function(genes) {
    scores <- components(genes, outcome)
    squared <- stats::cancor(scores, outcome, xcenter = FALSE, ycenter = FALSE)$cor^2
    effect <- share(genes, outcome)
    pval <- if (!is.null(orders)) {
      shares <- apply(orders, 1, function(order) share(genes, qr.resid(null, outcome[order(order), , drop = FALSE])))
      mean(c(effect, shares) >= effect * (1 - 1e-9))
    } else if (test == "wilcoxon") {
      stats::wilcox.test(scores ~ study$outcome, exact = length(scores) < 50)$p.value
    } else if (ncol(scores) == 1) {
      stats::anova(stats::lm(scores ~ 0 + study$null), stats::lm(scores ~ 0 + study$null + outcome))[2, "Pr(>F)"]
    } else {
      summary(stats::manova(scores ~ 0 + study$null + outcome), test = "Wilks")$stats["outcome", "Pr(>F)"]
    }
    t2 <- if (test == "wilcoxon") squared * df else (df - ncol(outcome)) * sum(squared / (1 - squared))
    c(t2 = t2, effect = effect, pval = pval, components = ncol(scores))
  }
  as.list(as.data.frame(do.call(rbind, lapply(sets, one))))
}

component_count <- function(values, n, rule) {
  d <- length(values)
  if (is.numeric(rule)) return(if (rule >= 1) min(rule, d) else which(cumsum(values) >= rule * sum(values))[1])
  if (d == 1) return(1)
  if (startsWith(rule, "larger:")) {
    return(max(vapply(as.numeric(strsplit(substring(rule, 8), ",")[[1]]), component_count, 0, values = values, n = n)))
  }
  split_likelihood <- function(q) {
    deviations <- values - stats::ave(values, seq_len(d) > q)
    sum(stats::dnorm(deviations, sd = sqrt(mean(deviations^2)), log = TRUE))
  }
  rest_equal <- function(q) {
    rest <- values[(q + 1):d]
    statistic <- (n - (2 * d + 11) / 6) * ((d - q) * log(mean(rest)) - sum(log(rest)))
    q == d - 1 || stats::pchisq(statistic, (d - q + 2) * (d - q - 1) / 2, lower.tail = FALSE) > 0.05
  }
  max(1, switch(rule,
    kaiser = sum(values > mean(values)),
    jolliffe = sum(values > 0.7 * mean(values)),
    elbow = which.max(vapply(seq_len(d - 1), split_likelihood, 0)),
    bartlett = Find(rest_equal, 0:(d - 1)),
    sum(values > as.numeric(sub("threshold:", "", rule)))
  ))
}

cox_residuals <- function(study) {
  strata <- survival::strata
  block <- max.col(study$null[, seq_len(study$blocks), drop = FALSE])
  covariates <- study$null[, -seq_len(study$blocks), drop = FALSE]
  time <- survival::Surv(study$outcome, study$event)
  formula <- if (ncol(covariates)) time ~ covariates + strata(block) else time ~ strata(block)
  cbind(stats::residuals(survival::coxph(formula, ties = "breslow", eps = 1e-11)))
}
