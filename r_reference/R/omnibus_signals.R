# The omnibus test's p-values, from their definitions. study is as for gene_statistic, and floor is the smallest
# p-value that permutations could give.
# Uses: kernel_score
omnibus_signals <- function(study, sets, floor) {
  y <- outcome_basis(study)
  adjust <- residual_maker(study)
  df <- round(sum(diag(adjust)))
  unit <- function(x) sweep(x, 2, sqrt(colSums(x^2)), "/")
  genes <- unit(adjust %*% t(study$x))
  z <- scale(study$tested) * sqrt(nrow(y) / (nrow(y) - 1))
  if (!is.null(study$event) || max(abs(colMeans(z^3))) > 0.75 || max(colMeans(z^4)) > 4) {
    genes <- unit(adjust %*% stats::qnorm((apply(round(genes, 10), 2, rank) - 0.5) / nrow(y)))
  }
  f_test <- function(x) {
    if (NCOL(x) == 1) {
      return(stats::anova(stats::lm(x ~ 0 + study$null), stats::lm(x ~ 0 + study$null + y))[2, "Pr(>F)"])
    }
    summary(stats::manova(x ~ 0 + study$null + y), test = "Pillai")$stats["y", "Pr(>F)"]
  }
  cauchy <- function(p) {
    stats::pcauchy(mean(stats::qcauchy(pmin(p, 0.999), lower.tail = FALSE)), lower.tail = FALSE)
  }
  share <- function(k) sum(y * (k %*% y)) / ncol(y) / sum(diag(k))
  used <- unique(unlist(sets))
  gene_pvals <- replace(numeric(ncol(genes)), used, apply(genes[, used, drop = FALSE], 2, f_test))
  rows <- lapply(sets, function(set) {
    x <- genes[, set, drop = FALSE]
    pca <- stats::prcomp(x, tol = sqrt(1e-9))$x
    counts <- unique(pmin(2^(0:5), ncol(pca), df %/% 2))
    points <- evened(x, adjust)
    k <- exp(-as.matrix(stats::dist(points))^2 / 2) - tcrossprod(points * exp(-rowSums(points^2) / 2))
    levelling <- stats::lm.fit(adjust^2, diag(adjust %*% k %*% adjust))$coefficients
    k <- adjust %*% (k + diag(1 - replace(levelling, is.na(levelling), 0))) %*% adjust
    p <- c(
      shift = f_test(rowSums(x)),
      mixed = share_pval(share(tcrossprod(x)), tcrossprod(x), df, ncol(y)),
      sparse = cauchy(gene_pvals[set]),
      components = cauchy(sapply(counts, function(count) f_test(pca[, seq_len(count)]))),
      nonlinear = share_pval(1 / df + (share(k) - 1 / df) * sqrt((df - 2) / (df + 2)), k, df, ncol(y))
    )
    p["nonlinear"] <- max(p["nonlinear"], floor)
    by_chance <- ncol(x) * (1 + (ncol(x) - 1) / df)
    passed <- 0.27 * 0.9 * min(by_chance / sum(crossprod(x)^2), 1)^4
    scores <- c(0.46, 0.12 + passed, 0.1, 0.27 - passed, 0.05) * stats::qcauchy(pmin(p, 0.999), lower.tail = FALSE)
    c(stats::setNames(p, paste0("pval_", names(p))), pval = stats::pcauchy(0.9 * sum(scores), lower.tail = FALSE))
  })
  as.list(as.data.frame(do.call(rbind, rows)))
}
