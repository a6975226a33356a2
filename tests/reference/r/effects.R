# Average risks and effects, with errors by the delta method. These are the definitions of marginaleffects'
# avg_predictions, avg_comparisons and avg_slopes; Richardson's extrapolation gives them more digits.

effect_answers <- function(fit, case, d) {
  labels <- labels_of(case)

  # A function of the parameters: the mean risk of each class if the column `name` held `values`.
  mean_risks <- function(name, values) {
    changed <- d
    changed[[name]][] <- values
    X <- design(labels, changed, like = d)
    function(theta) drop(d$.weight %*% fit$risks(theta, X, d$.offset)) / sum(d$.weight)
  }

  delta <- function(f) {
    J <- numDeriv::jacobian(f, fit$theta)
    list(estimate = unname(f(fit$theta)), se = errors(J %*% fit$vcov %*% t(J)))
  }

  slope <- function(name) {
    h <- 0.005 * sd(d[[name]])
    at <- lapply(c(-2, -1, 1, 2), function(steps) mean_risks(name, d[[name]] + steps * h))
    function(theta) (at[[1]](theta) - 8 * at[[2]](theta) + 8 * at[[3]](theta) - at[[4]](theta)) / (12 * h)
  }

  ame <- risks <- list()
  for (name in columns_of(labels)) {
    x <- d[[name]]
    label <- if (is.factor(x)) name else intersect(sprintf("C(%s)", name), labels)
    stepped <- length(label) || all(x %in% 0:1)
    values <- if (stepped) as.vector(sort(unique(x))) else unique(quantile(x, 1:3 / 4))
    for (value in values) risks[[name]][[as.character(value)]] <- delta(mean_risks(name, value))
    if (!stepped) {
      ame[[name]] <- c(delta(slope(name)), type = "slope")
      next
    }
    base <- mean_risks(name, values[1])
    for (value in values[-1]) {
      other <- mean_risks(name, value)
      term <- if (length(label)) sprintf("%s[T.%s]", label, value) else name
      ame[[term]] <- c(delta(function(theta) other(theta) - base(theta)), type = "difference")
    }
  }
  list(ame = ame, risks = risks)
}
