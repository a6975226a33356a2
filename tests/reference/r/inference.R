# What can be asked of a fit of any family.

# A value for each coefficient, by name; for a multinomial model, by class and then name.
by_name <- function(values, fit, case, d) {
  values <- unname(as.list(values))[seq_along(fit$name)]
  names(values) <- python_names(fit$name, case)
  if (case$kind != "multinomial") {
    return(values)
  }
  classes <- levels(d$.y)[-1]
  split(values, factor(rep(classes, each = length(values) / length(classes)), classes))
}

by_term <- function(labels, case, answer) setNames(lapply(labels, answer), python_names(labels, case))

outermost <- function(labels) drop.scope(reformulate(labels))

errors <- function(vcov) unname(sqrt(diag(vcov)))

chi_squared <- function(stat, df) list(stat = stat, df = df, p = pchisq(stat, df, lower.tail = FALSE))

wald <- function(estimate, vcov) chi_squared(drop(estimate %*% solve(vcov, estimate)), length(estimate))

# Twice the fall in the log-likelihood when the parameters `held` are set to `value`.
fall <- function(fit, held, value) {
  information <- solve(fit$vcov)
  root <- chol(information[-held, -held, drop = FALSE])
  theta <- replace(fit$theta, held, value)
  shift <- chol2inv(root) %*% information[-held, held, drop = FALSE] %*% (value - fit$theta[held])
  loss <- function(u) -loglik(fit, replace(theta, -held, theta[-held] - shift + backsolve(root, u)))
  best <- nlminb(numeric(nrow(root)), loss, control = list(rel.tol = 1e-14))
  2 * (loglik(fit) + best$objective)
}

# By root-finding, because confint() interpolates and is off by up to 0.3% here.
profile_limits <- function(fit, level) {
  lapply(seq_along(fit$name), function(j) {
    limit <- function(side) {
      value <- function(steps) fit$theta[[j]] + side * steps * errors(fit$vcov)[j]
      gap <- function(steps) fall(fit, j, value(steps)) - qchisq(level, 1)
      far <- 2
      while (gap(far) < 0) far <- far + 1
      value(uniroot(gap, c(0, far), tol = 1e-11)$root)
    }
    c(limit(-1), limit(1))
  })
}

wald_answers <- function(fit, case, d) {
  named <- function(values) by_name(values, fit, case, d)
  se <- errors(fit$vcov)
  own <- seq_along(fit$name)
  tested <- function(label) {
    columns <- which(fit$term == label)
    wald(fit$theta[columns], fit$vcov[columns, columns])
  }
  list(
    n = nrow(d), coef = named(fit$theta), se = named(se), p = named(2 * pnorm(-abs(fit$theta / se))),
    ci_wald = named(Map(c, fit$theta - qnorm(0.975) * se, fit$theta + qnorm(0.975) * se)),
    cov = if (length(own) <= 7) unname(fit$vcov[own, own]),
    wald_tests = by_term(outermost(labels_of(case)), case, tested)
  )
}

profile_answers <- function(fit, case, d) {
  list(
    ci_profile = by_name(profile_limits(fit, 0.95), fit, case, d),
    ci_profile_90 = do.call(rbind, profile_limits(fit, 0.9))
  )
}

likelihood_answers <- function(fit, refit, case, d) {
  labels <- labels_of(case)
  n <- nrow(d)
  k <- length(fit$theta)
  full <- loglik(fit)
  null <- loglik(refit(character(), d))
  cox_snell <- 1 - exp(2 * (null - full) / n)
  nagelkerke <- cox_snell / (1 - exp(2 * null / n))
  dropped <- function(label) {
    smaller <- refit(setdiff(labels, label), d)
    chi_squared(2 * (full - loglik(smaller)), k - length(smaller$theta))
  }
  list(
    loglik = full, null_loglik = null, aic = 2 * k - 2 * full, bic = log(n) * k - 2 * full, df_resid = n - k,
    pseudo_r2 = list(mcfadden = 1 - full / null, cox_snell = cox_snell, nagelkerke = nagelkerke),
    lr_tests = by_term(outermost(labels), case, dropped)
  )
}

# `model` is anything that the sandwich package takes. An ordinal model's thresholds follow in a field of their own.
robust_answers <- function(model, fit, case, d) {
  kinds <- list(hc0 = sandwich::sandwich(model), hc1 = sandwich::sandwich(model, adjust = TRUE))
  if (inherits(model, "glm")) kinds$hc3 <- sandwich::vcovHC(model, "HC3")
  if (!is.null(d$.cluster)) {
    kinds$cluster <- sandwich::vcovCL(model, d$.cluster, type = "HC0")
    kinds$cluster_hc1 <- sandwich::vcovCL(model, d$.cluster, type = "HC1")
  }
  answers <- lapply(kinds, function(vcov) by_name(errors(vcov), fit, case, d))
  names(answers) <- paste0("se_", names(kinds))
  if (case$kind == "ordinal") answers$thresholds_robust <- lapply(kinds, function(v) errors(v)[-seq_along(fit$name)])
  if (!is.null(d$.cluster)) answers$n_clusters <- length(unique(d$.cluster))
  answers
}

# Fox and Monette's ratio of determinants, as in car::vif.
inflation <- function(fit, case) {
  slopes <- which(fit$term != "")
  R <- cov2cor(fit$vcov[slopes, slopes])
  by_term(labels_of(case), case, function(label) {
    own <- fit$term[slopes] == label
    det(R[own, own, drop = FALSE]) * det(R[!own, !own, drop = FALSE]) / det(R)
  })
}

additive <- function(case) !grepl("*", case$formula, fixed = TRUE)

# Each term alone: a row of coefficient and standard error for each of its columns, class by class.
crude <- function(refit, case, d) {
  if (additive(case)) {
    by_term(labels_of(case), case, function(label) {
      alone <- refit(label, d)
      unname(cbind(alone$theta, errors(alone$vcov))[which(alone$term == label), , drop = FALSE])
    })
  }
}
