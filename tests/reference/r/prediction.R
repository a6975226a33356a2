# Penalties, ROC curves and the bootstrap.

path_answers <- function(case, d) {
  options <- case$options
  X <- design(labels_of(case), d)[, -1]
  terms <- c("Intercept", colnames(X))
  # A threshold of 1e-14 leaves errors of up to 2e-4.
  settings <- list(
    x = X, y = d$.y, family = "binomial", alpha = options$l1_ratio, lambda = options$lambda,
    standardize = options$standardize, control = list(thresh = 1e-24, maxit = 1e8)
  )
  path <- do.call(glmnet::glmnet, settings)
  scale <- if (options$standardize) sqrt(colMeans(scale(X, scale = FALSE)^2)) else 1
  point <- function(k) {
    b <- path$beta[, k] * scale
    penalty <- options$lambda[k] * sum(options$l1_ratio * abs(b) + (1 - options$l1_ratio) * b^2 / 2)
    list(
      lambda = options$lambda[k], coef = as.list(setNames(coef(path)[, k], terms)), n_nonzero = path$df[k],
      deviance = deviance(path)[k], objective = deviance(path)[k] / (2 * nrow(d)) + penalty
    )
  }
  expected <- list(n = nrow(d), path = lapply(seq_along(options$lambda), point))
  if (options$l1_ratio > 0) {
    expected$lambda_max <- do.call(glmnet::glmnet, modifyList(settings, list(lambda = NULL, control = NULL)))$lambda[1]
  }
  if (!is.null(options$foldid)) {
    cv <- do.call(glmnet::cv.glmnet, c(settings, list(foldid = d[[options$foldid]])))
    expected <- c(expected, list(cvm = cv$cvm, cvsd = cv$cvsd, lambda_min = cv$lambda.min, lambda_1se = cv$lambda.1se))
  }
  list(packages = "glmnet", terms = terms, expected = expected)
}

# The held-out deviance at each lambda, averaged over many draws of ten folds.
tuned_answers <- function(case, d) {
  X <- design(labels_of(case), d)[, -1]
  curve <- function(alpha) {
    once <- function() glmnet::cv.glmnet(X, d$.y, family = "binomial", alpha = alpha, lambda = case$options$lambda)$cvm
    round(rowMeans(replicate(50, once())), 5)
  }
  cvm <- lapply(list(lasso = 1, `elastic-net` = 0.5, ridge = 0), curve)
  list(packages = "glmnet", terms = c("Intercept", colnames(X)), expected = list(n = nrow(d), cvm = cvm))
}

auc_answers <- function(case, d) {
  scores <- labels_of(case)
  curves <- lapply(d[scores], function(score) pROC::roc(d$.y, score, direction = "<", quiet = TRUE))
  limits <- function(level) lapply(curves, function(curve) c(pROC::ci.auc(curve, conf.level = level))[-2])
  test <- pROC::roc.test(curves[[1]], curves[[2]], method = "delong")
  expected <- list(
    n = nrow(d), auc = lapply(curves, function(curve) c(curve$auc)),
    auc_se_delong = lapply(curves, function(curve) sqrt(pROC::var(curve))),
    auc_ci_delong = limits(0.95), auc_ci_delong_90 = limits(0.9),
    delong_test = list(scores = scores[1:2], z = unname(test$statistic), p = test$p.value)
  )
  list(packages = "pROC", terms = scores, expected = expected)
}

# Harrell's correction for optimism, with enough resamples that its own error is slight.
bootstrap_answers <- function(case, d) {
  X <- design(labels_of(case), d)
  y <- d$.y
  slopes <- X[, -1]
  index <- rms::validate(rms::lrm(y ~ slopes, x = TRUE, y = TRUE), B = 4000)[, "index.corrected"]
  measures <- list(auc = index[["Dxy"]] / 2 + 0.5, brier = index[["B"]], calibration_slope = index[["Slope"]])
  expected <- c(n = nrow(d), lapply(measures, round, 4))
  list(packages = "rms", terms = python_names(colnames(X), case), expected = expected)
}
