# One fit of each family, in a common form:
#   theta, vcov    every parameter, with an ordinal model's thresholds last
#   term, name     for each parameter; thresholds have none
#   logliks(theta) each row's, or each matched set's, log-likelihood
#   risks(theta, X, offset)  a column for each class that is reported

design <- function(labels, d, like = d) {
  frame <- model.frame(reformulate(c("1", labels)), like)
  model.matrix(terms(frame), model.frame(terms(frame), d, xlev = .getXlevels(terms(frame), frame)))
}

column_terms <- function(X, labels) c("", labels)[attr(X, "assign") + 1]

as_fit <- function(...) structure(list(...), class = "fit")

loglik <- function(fit, theta = fit$theta) sum(fit$logliks(theta))

# These two methods let the sandwich package work on any family.
estfun.fit <- function(x, ...) numDeriv::jacobian(x$logliks, x$theta)
bread.fit <- function(x, ...) x$vcov * length(x$logliks(x$theta))

fit_binary <- function(labels, d) {
  formula <- reformulate(c(labels, "offset(.offset)"), ".y")
  # Survey weights make binomial() warn of fractional counts.
  model <- suppressWarnings(glm(formula, binomial, d, weights = .weight, epsilon = 1e-14, maxit = 100))
  # glm takes its covariance from the step before the last.
  model <- suppressWarnings(update(model, start = coef(model)))
  X <- model.matrix(model)
  risks <- function(theta, X, offset) plogis(X %*% theta + offset)
  logliks <- function(theta) {
    z <- drop(X %*% theta) + d$.offset
    ways <- lchoose(d$.trials, round(d$.y * d$.trials))
    ways + d$.weight * (d$.y * plogis(z, log.p = TRUE) + (1 - d$.y) * plogis(-z, log.p = TRUE))
  }
  as_fit(
    theta = coef(model), vcov = vcov(model), term = column_terms(X, labels), name = colnames(X),
    logliks = logliks, risks = risks, model = model
  )
}

# `logliks` is the penalised log-likelihood, and `plain` the same model without the penalty.
fit_firth <- function(labels, d) {
  control <- logistf::logistf.control(maxit = 1000, lconv = 1e-12, gconv = 1e-11, xconv = 1e-11)
  model <- logistf::logistf(reformulate(c("1", labels), ".y"), d, control = control, pl = FALSE)
  fit <- plain <- fit_binary(labels, d)
  X <- model.matrix(plain$model)
  information <- function(theta) crossprod(X * sqrt(dlogis(drop(X %*% theta))))
  fit$logliks <- function(theta) loglik(plain, theta) + c(determinant(information(theta))$modulus) / 2
  fit[c("theta", "vcov", "model", "plain")] <- list(coef(model), solve(information(coef(model))), model, plain)
  stopifnot(all.equal(loglik(fit), unname(model$loglik["full"])))
  fit
}

fit_multinomial <- function(labels, d) {
  X <- design(labels, d)
  others <- nlevels(d$.y) - 1
  risks <- function(theta, X, offset) proportions(exp(cbind(0, X %*% matrix(theta, ncol(X)))), 1)
  logliks <- function(theta) log(risks(theta, X)[cbind(seq_len(nrow(d)), d$.y)])
  refit <- function(...) nnet::multinom(d$.y ~ 0 + X, Hess = TRUE, trace = FALSE, ...)
  theta <- c(t(coef(refit(reltol = 1e-16, maxit = 1000))))
  # multinom stops near 1e-7, so Newton steps finish the job.
  for (step in 1:3) {
    vcov <- solve(refit(Wts = c(rbind(0, cbind(0, matrix(theta, ncol(X))))), maxit = 0)$Hessian)
    theta <- drop(theta + vcov %*% c(crossprod(X, (nnet::class.ind(d$.y) - risks(theta, X))[, -1])))
  }
  as_fit(
    theta = theta, vcov = vcov, term = rep(column_terms(X, labels), others), name = rep(colnames(X), others),
    logliks = logliks, risks = risks
  )
}

fit_ordinal <- function(labels, d) {
  X <- design(labels, d)
  control <- ordinal::clm.control(gradTol = 1e-10, relTol = 1e-10)
  model <- ordinal::clm(reformulate(c("1", labels, "offset(.offset)"), ".y"), data = d, control = control)
  cuts <- seq_along(model$alpha)
  order <- c(length(cuts) + seq_along(model$beta), cuts)
  risks <- function(theta, X, offset) {
    z <- drop(X[, -1, drop = FALSE] %*% head(theta, -length(cuts))) + offset
    below <- plogis(outer(-z, tail(theta, length(cuts)), "+"))
    cbind(below, 1) - cbind(0, below)
  }
  logliks <- function(theta) log(pmax(risks(theta, X, d$.offset)[cbind(seq_len(nrow(d)), d$.y)], 1e-300))
  fit <- as_fit(
    theta = coef(model)[order], vcov = vcov(model)[order, order], term = column_terms(X, labels)[-1],
    name = colnames(X)[-1], logliks = logliks, risks = risks
  )
  stopifnot(all.equal(loglik(fit), model$logLik))
  fit
}

fit_conditional <- function(labels, d) {
  X <- design(labels, d)
  sets <- split(seq_len(nrow(d)), d$.set)
  choices <- lapply(sets, function(rows) combn(rows, sum(d$.y[rows])))
  logliks <- function(theta) {
    z <- drop(X[, -1, drop = FALSE] %*% theta)
    rowsum(z * d$.y, d$.set) - vapply(choices, function(rows) log(sum(exp(colSums(array(z[rows], dim(rows)))))), 0)
  }
  if (!length(labels)) {
    return(as_fit(theta = numeric(), logliks = logliks))
  }
  library(survival)
  model <- clogit(reformulate(c(labels, "strata(.set)"), ".y"), d, method = "exact", eps = 1e-13, toler.chol = 1e-14)
  fit <- as_fit(
    theta = coef(model), vcov = vcov(model), term = column_terms(X, labels)[-1], name = colnames(X)[-1],
    logliks = logliks
  )
  stopifnot(all.equal(loglik(fit), model$loglik[2]))
  fit
}
