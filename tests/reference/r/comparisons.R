# Errors for few clusters, odds ratios between stated values, and the fractional logit.

tight_glm <- function(case, d, family = binomial) {
  formula <- update(as.formula(case$formula), .y ~ .)
  environment(formula) <- environment()
  glm(formula, family, d, weights = .weight, control = glm.control(1e-14, 100))
}

# CR2 of the working regression in Pearson's residuals. clubSandwich's method for a glm takes another square root.
cr2_answers <- function(case, d) {
  fit <- tight_glm(case, d, quasibinomial)
  root <- sqrt(fit$weights)
  X <- model.matrix(fit) * root
  response <- (fit$linear.predictors + fit$residuals) * root
  working <- lm(response ~ 0 + X)
  V <- clubSandwich::vcovCR(working, d$.cluster, "CR2")
  tests <- clubSandwich::coef_test(working, V)
  own <- clubSandwich::coef_test(fit, "CR2", cluster = d$.cluster)
  joint <- clubSandwich::Wald_test(working, clubSandwich::constrain_zero(2:3), V)
  list(
    packages = "clubSandwich", terms = python_names(names(coef(fit)), case),
    expected = list(
      n = nrow(d), coef = tests$beta, se = tests$SE, df = tests$df_Satt, p = tests$p_Satt,
      se_of_glm = own$SE, df_of_glm = own$df_Satt, p_of_second_and_third = joint$p_val
    )
  )
}

ns <- splines::ns

# Of `low ~ age * smoke + ns(lwt, 3)`, at the quantiles that the table states.
comparison_answers <- function(case, d) {
  fit <- tight_glm(case, d)
  row <- function(age = 0, smoke = 0, lwt = 121) {
    model.matrix(delete.response(terms(fit)), data.frame(age, smoke, lwt))
  }
  differences <- rbind(
    row(10, 0) - row(0, 0), row(10, 1) - row(0, 1),
    row(c(19, 23, 26), 1) - row(c(19, 23, 26), 0),
    row(lwt = c(100, 110, 140, 170)) - row(lwt = rep(121, 4))
  )
  list(
    packages = "splines", terms = names(coef(fit)),
    expected = list(
      n = nrow(d), estimate = unname(drop(differences %*% coef(fit))),
      se = errors(differences %*% vcov(fit) %*% t(differences))
    )
  )
}

fraction_answers <- function(case, d) {
  fit <- tight_glm(case, d, quasibinomial)
  list(
    packages = "sandwich", terms = python_names(names(coef(fit)), case),
    expected = list(
      n = nrow(d), coef = unname(coef(fit)), se = errors(sandwich::vcovHC(fit, "HC0")),
      deviance = fit$deviance, null_deviance = fit$null.deviance
    )
  )
}
