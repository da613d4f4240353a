# The omnibus test's p-values, from their definitions. study is as for gene_statistic, and floor is the smallest
# p-value that permutations could give. With orders (a row per permutation), the five p-values count those instead.
# The weights, named after the tests, are those of the combination.
# Uses: kernel_score
omnibus_signals <- function(study, sets, floor, orders = NULL) {
  y <- outcome_basis(study)
  adjust <- residual_maker(study)
  df <- round(sum(diag(adjust)))
  unit <- function(x) sweep(x, 2, sqrt(colSums(x^2)), "/")
  genes <- unit(adjust %*% t(study$x))
  z <- scale(study$tested) * sqrt(nrow(y) / (nrow(y) - 1))
  if (!is.null(study$event) || max(abs(colMeans(z^3))) > 0.75 || max(colMeans(z^4)) > 3.25) {
    genes <- unit(adjust %*% sapply(seq_len(ncol(genes)), function(gene) {
      x <- study$x[gene, ]
      if (sum(duplicated(x)) <= 0.2 * length(x)) x <- round(genes[, gene], 10)
      stats::qnorm((rank(x) - 0.5) / length(x))
    }))
  }
  # Each column's F test.
  f_tests <- function(x) {
    explained <- colSums(crossprod(y, x)^2)
    left <- df - ncol(y)
    stats::pf(explained / ncol(y) / (colSums((x - y %*% crossprod(y, x))^2) / left), ncol(y), left, lower.tail = FALSE)
  }
  # Pillai's test of all columns together.
  f_test <- function(x) {
    fewer <- min(ncol(x), ncol(y))
    more <- max(ncol(x), ncol(y))
    pillai <- sum(stats::cancor(x, y, xcenter = FALSE, ycenter = FALSE)$cor^2)
    f <- (df - more) / more * pillai / (fewer - pillai)
    stats::pf(f, fewer * more, fewer * (df - more), lower.tail = FALSE)
  }
  cauchy <- function(p) {
    stats::pcauchy(mean(stats::qcauchy(pmin(p, 0.999), lower.tail = FALSE)), lower.tail = FALSE)
  }
  share <- function(k) sum(y * (k %*% y)) / ncol(y) / sum(diag(k))
  gene_pvals <- f_tests(genes)
  leveller <- qr(adjust^2)
  rows <- lapply(unname(sets), function(set) {
    x <- genes[, set, drop = FALSE]
    pca <- stats::prcomp(x, tol = sqrt(1e-9))$x
    counts <- unique(pmin(2^(0:5), ncol(pca), df %/% 2))
    points <- evened(x, adjust)
    k <- exp(-as.matrix(stats::dist(points))^2 / 2) - tcrossprod(points * exp(-rowSums(points^2) / 2))
    levelling <- qr.coef(leveller, diag(adjust %*% k %*% adjust))
    k <- adjust %*% (k + diag(1 - replace(levelling, is.na(levelling), 0))) %*% adjust
    by_count <- sapply(counts, function(count) f_test(pca[, seq_len(count), drop = FALSE]))
    p <- c(
      shift = f_tests(cbind(rowSums(x))),
      mixed = share_pval(share(tcrossprod(x)), tcrossprod(x), df, ncol(y)),
      sparse = cauchy(gene_pvals[set]),
      components = cauchy(by_count),
      nonlinear = share_pval(1 / df + (share(k) - 1 / df) * sqrt((df - 2) / (df + 2)), k, df, ncol(y))
    )
    p["nonlinear"] <- max(p["nonlinear"], floor)
    if (!is.null(orders)) {
      leading <- unit(pca[, seq_len(max(counts)), drop = FALSE])
      statistics <- function(moved) {
        y <- adjust %*% y[order(moved), , drop = FALSE]
        chi_squares <- function(x) df * ncol(y) * rowSums(crossprod(x, y)^2) / sum(y^2)
        degrees <- counts * ncol(y)
        roots <- (cumsum(chi_squares(leading))[counts] / degrees)^(1 / 3)
        c(
          chi_squares(rowSums(x)), sum(chi_squares(x)), log(sum(exp(chi_squares(x) / 2))),
          max((roots - 1 + 2 / (9 * degrees)) / sqrt(2 / (9 * degrees))), sum(y * (k %*% y)) / sum(y^2)
        )
      }
      null <- apply(rbind(seq_len(nrow(y)), orders), 1, statistics)
      p[] <- rowMeans(null >= null[, 1] - 1e-9 * abs(null[, 1]))
    }
    by_chance <- ncol(x) * (1 + (ncol(x) - 1) / df)
    passed <- 0.27 * 0.9 * min(by_chance / sum(crossprod(x)^2), 1)^4
    weights <- stats::setNames(c(0.46, 0.12 + passed, 0.1, 0.27 - passed, 0.05), names(p))
    scores <- weights * stats::qcauchy(pmin(p, 0.999), lower.tail = FALSE)
    c(
      stats::setNames(p, paste0("pval_", names(p))), pval = stats::pcauchy(0.9 * sum(scores), lower.tail = FALSE),
      effect = mean(colSums(crossprod(y, x)^2)), n_components = counts[which.min(by_count)], weights
    )
  })
  as.list(as.data.frame(do.call(rbind, rows)))
}
