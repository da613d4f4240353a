# pygsa's moderated test as its manual derives it, a set at a time, on limma's gene statistics. x is genes x samples, and
# the design's last column is tested. `weights` holds a vector for each set.
moderated_by_definition <- function(x, sets, weights, design, trend, confidence) {
  last <- ncol(design)
  fit <- limma::eBayes(limma::lmFit(x, design), trend = trend)
  d <- fit$df.residual[1]
  gene_df <- fit$df.total[1]
  unit <- fit$stdev.unscaled[1, last]
  residuals <- x - fit$coefficients %*% t(design)
  shares <- (solve(crossprod(design), t(design))[last, ] / unit)^2 / pmax(1 - hat(design, intercept = FALSE), 1e-8)
  sizes <- lengths(sets)

  # A row per set: its weighted mean less the mean of the other genes.
  contrasts <- t(mapply(function(genes, w) {
    row <- rep(-sum(w) / (nrow(x) - length(genes)), nrow(x))
    row[genes] <- w
    row / sum(abs(w))
  }, sets, weights))
  independent <- rowSums(contrasts^2)
  distinct <- length(unique(unlist(sets))) / mean(sizes)

  noise <- function(residuals, least) {
    scores <- contrasts %*% residuals
    own <- pmax(rowSums(scores^2) / d, least)
    everywhere <- sum(residuals^2 %*% shares) / (sum(residuals^2) / d)
    unequal <- pmax(drop(scores^2 %*% shares) / own, everywhere, 1)
    inflation <- log(own / independent)
    size <- log(sizes) - mean(log(sizes))
    slope <- if (any(abs(size) > 1e-9)) coef(lm(inflation ~ size))[[2]] * (distinct - 1) / (distinct + 4) else 0
    k <- min(0.75 * d, 3)
    bias <- function(df) digamma(df / 2) - log(df / 2)
    prior <- independent * exp(mean(inflation) + slope * size + bias(3) - bias(d))
    k <- k * (1 - 1 / distinct) * pmin(pf(own / prior, d, k, lower.tail = FALSE) / 0.1, 1)
    list(variance = (d * own + k * prior) / (d + k) * unequal, df = d + k)
  }

  scaled <- noise(residuals / sqrt(fit$s2.post), independent)
  t <- drop(contrasts %*% fit$t[, last]) / sqrt(scaled$variance + 2 / max(gene_df - 2, 1) * independent)
  effect <- drop(contrasts %*% fit$coefficients[, last])
  error <- noise(residuals * unit, sapply(sets, function(genes) mean(fit$s2.post[genes])) * unit^2 * independent)
  margin <- qt((1 + confidence) / 2, error$df) * sqrt(error$variance)

  # The saddlepoint is solved for each set, on the scores themselves.
  z <- limma::zscoreT(fit$t[, last], gene_df, approx = TRUE, method = "hill")
  z <- (z - mean(z)) / sqrt(mean((z - mean(z))^2))
  normal_score <- function(average, count) {
    tilted <- function(tilt) proportions(exp(tilt * z))
    if (average >= sum(tilted(30) * z) || average <= sum(tilted(-30) * z)) return(NA)
    tilt <- uniroot(function(tilt) sum(tilted(tilt) * z) - average, c(-30, 30), tol = 1e-12)$root
    root <- sign(tilt) * sqrt(2 * count * (tilt * average - log(mean(exp(tilt * z)))))
    root + max(log(tilt * sqrt(count * sum(tilted(tilt) * (z - average)^2)) / root), -1) / root
  }
  among_genes <- sapply(seq_along(sets), function(i) {
    a <- contrasts[i, sets[[i]]] - contrasts[i, -sets[[i]]][1]
    count <- sum(a^2)^2 / sum(a^4)
    average <- sum(contrasts[i, ] * z) / sqrt(independent[i] * count)
    positive <- (1 + sum(a^3) / sum(abs(a)^3)) / 2
    sides <- c(normal_score(average, count), -normal_score(-average, count))
    sum((c(positive, 1 - positive) * sides)[c(positive > 0, positive < 1)])
  })
  list(
    statistic = t, df = scaled$df, effect = effect, low = effect - margin, high = effect + margin,
    pval_samples = 2 * pt(-abs(t), scaled$df), among_genes = among_genes
  )
}
