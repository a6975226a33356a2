# The answers for each kind of unpenalised model.

answers <- function(packages, fit, case, ...) {
  list(packages = packages, terms = unique(python_names(fit$name, case)), expected = c(...))
}

first_rows <- function(model, d) {
  columns <- list(
    fitted = fitted(model), se_link = predict(model, se.fit = TRUE)$se.fit, leverage = hatvalues(model),
    cooks = cooks.distance(model), deviance_resid = residuals(model, "deviance"),
    pearson_resid = residuals(model, "pearson"), resid = residuals(model, "response")
  )
  lapply(columns, function(values) unname(values[first_five(d)]))
}

first_risks <- function(fit, case, d) {
  unname(fit$risks(fit$theta, design(labels_of(case), d), d$.offset)[first_five(d), ])
}

# The terms that step() keeps: by AIC, by BIC, and by BIC with the first term forced in.
selections <- function(case, d) {
  labels <- labels_of(case)
  full <- do.call(glm, list(reformulate(c(labels, "offset(.offset)"), ".y"), binomial, d, d$.weight))
  kept <- function(k, lower = "1") {
    best <- step(full, list(lower = reformulate(lower), upper = formula(full)), k = k, trace = 0)
    I(python_names(attr(terms(best), "term.labels"), case))
  }
  list(aic = kept(2), bic = kept(log(nrow(d))), bic_keeping_first = kept(log(nrow(d)), labels[1]))
}

performance <- function(p, y) {
  curve <- pROC::roc(y, p, direction = "<", quiet = TRUE)
  group <- cut(p, unique(quantile(p, 0:10 / 10)), include.lowest = TRUE)
  observed <- rowsum(cbind(y, 1 - y), group)
  expected <- rowsum(cbind(p, 1 - p), group)
  test <- chi_squared(sum((observed - expected)^2 / expected), nrow(observed) - 2)
  list(
    auc = c(curve$auc), auc_ci_delong = c(pROC::ci.auc(curve))[-2], brier = mean((y - p)^2),
    hosmer_lemeshow = c(test, list(group_sizes = unname(rowSums(observed))))
  )
}

binary_answers <- function(case, d) {
  fit <- fit_binary(labels_of(case), d)
  model <- fit$model
  stopifnot(all.equal(loglik(fit), c(logLik(model))))
  # A row of trials is scored as its events and its other outcomes.
  counts <- round(c(d$.y, 1 - d$.y) * d$.trials)
  p <- drop(fit$risks(fit$theta, model.matrix(model), d$.offset))
  grouped <- any(d$.trials > 1)
  answers(
    c("stats", "sandwich", "car", "pROC", "numDeriv"), fit, case,
    wald_answers(fit, case, d), profile_answers(fit, case, d), likelihood_answers(fit, fit_binary, case, d),
    robust_answers(model, fit, case, d), effect_answers(fit, case, d),
    performance(rep(c(p, p), counts), rep(rep(1:0, each = nrow(d)), counts)),
    list(
      deviance = deviance(model), null_deviance = model$null.deviance, n_trials = if (grouped) sum(d$.trials),
      loglik_kernel = if (grouped) loglik(fit) - sum(lchoose(d$.trials, round(d$.y * d$.trials))),
      vif = if (additive(case)) by_term(labels_of(case), case, function(x) as.matrix(car::vif(model))[x, 1]),
      first_rows = first_rows(model, d), crude = crude(fit_binary, case, d), selected = selections(case, d)
    )
  )
}

survey_answers <- function(case, d) {
  robust <- function(labels, d) {
    fit <- fit_binary(labels, d)
    fit$vcov <- sandwich::sandwich(fit$model)
    fit
  }
  fit <- robust(labels_of(case), d)
  answers(
    c("stats", "sandwich", "numDeriv"), fit, case,
    wald_answers(fit, case, d), robust_answers(fit$model, fit, case, d), effect_answers(fit, case, d),
    list(loglik = loglik(fit), null_loglik = loglik(fit_binary(character(), d)), crude = crude(robust, case, d))
  )
}

firth_answers <- function(case, d) {
  labels <- labels_of(case)
  fit <- fit_firth(labels, d)
  test <- function(held) chi_squared(fall(fit, held, 0), length(held))
  answers(
    c("logistf", "numDeriv"), fit, case,
    wald_answers(fit, case, d), profile_answers(fit, case, d), effect_answers(fit, case, d),
    list(
      se_augmented = by_name(errors(fit$model$var), fit, case, d),
      p_profile = by_name(lapply(seq_along(fit$theta), function(j) test(j)$p), fit, case, d),
      lr_tests = by_term(labels, case, function(label) test(which(fit$term == label))),
      loglik = loglik(fit$plain, fit$theta), penalized_loglik = loglik(fit),
      first_rows = if (!is_counted(case)) list(fitted = first_risks(fit, case, d))
    )
  )
}

# What the other three families share.
family_answers <- function(fit, refit, case, d) {
  c(
    wald_answers(fit, case, d), profile_answers(fit, case, d), likelihood_answers(fit, refit, case, d),
    list(crude = crude(refit, case, d))
  )
}

class_answers <- function(fit, case, d) {
  classes <- if (is.null(case$options$order)) levels(d$.y) else case$options$order
  c(
    robust_answers(fit, fit, case, d), effect_answers(fit, case, d),
    list(classes = classes, first_rows = list(proba = first_risks(fit, case, d)))
  )
}

multinomial_answers <- function(case, d) {
  fit <- fit_multinomial(labels_of(case), d)
  answers(
    c("nnet", "sandwich", "numDeriv"), fit, case,
    family_answers(fit, fit_multinomial, case, d), class_answers(fit, case, d)
  )
}

# Brant (1990): a binary fit at each threshold, and a Wald test that their slopes are equal.
brant <- function(case, d) {
  labels <- labels_of(case)
  fits <- lapply(seq_len(nlevels(d$.y) - 1), function(j) fit_binary(labels, transform(d, .y = as.numeric(.y) > j)))
  X <- design(labels, d)
  block <- function(j, k) {
    overlap <- fitted(fits[[max(j, k)]]$model) * (1 - fitted(fits[[min(j, k)]]$model))
    fits[[j]]$vcov %*% crossprod(X * overlap, X) %*% fits[[k]]$vcov
  }
  vcov <- do.call(rbind, lapply(seq_along(fits), function(j) do.call(cbind, lapply(seq_along(fits), block, j = j))))
  test <- function(some) {
    D <- cbind(-1, diag(length(fits) - 1)) %x% diag(ncol(X))[fits[[1]]$term %in% some, , drop = FALSE]
    wald(drop(D %*% unlist(lapply(fits, `[[`, "theta"))), D %*% vcov %*% t(D))
  }
  c(list(Overall = test(labels)), by_term(labels, case, test))
}

ordinal_answers <- function(case, d) {
  fit <- fit_ordinal(labels_of(case), d)
  cuts <- -seq_along(fit$name)
  answers(
    c("ordinal", "sandwich", "numDeriv"), fit, case,
    family_answers(fit, fit_ordinal, case, d), class_answers(fit, case, d),
    list(
      thresholds = unname(fit$theta[cuts]), thresholds_se = errors(fit$vcov)[cuts], vif = inflation(fit, case),
      brant = brant(case, d)
    )
  )
}

conditional_answers <- function(case, d) {
  fit <- fit_conditional(labels_of(case), d)
  counts <- rowsum(d$.y, d$.set)
  answers(
    "survival", fit, case, family_answers(fit, fit_conditional, case, d),
    list(vif = inflation(fit, case), n_strata = length(counts), max_cases_per_stratum = max(counts))
  )
}
