# Data, names and files, as Python sees them.

# With these, R reads a logitkit formula and names its columns in the same way.
C <- factor

# In logitkit's order: a placebo first, then ranges by their numbers, then words.
as_levels <- function(x) {
  found <- levels(factor(x))
  start <- suppressWarnings(as.numeric(sub("\\D.*", "", found)))
  factor(x, found[order(found != "placebo", start)])
}
np.log <- log
contr.named <- function(n, ...) {
  contrasts <- contr.treatment(n)
  colnames(contrasts) <- paste0("[T.", colnames(contrasts), "]")
  contrasts
}
options(contrasts = c("contr.named", "contr.named"), warn = 1)
invisible(Sys.setlocale("LC_COLLATE", "C"))

# R orders the parts of an interaction by their first mention, and Python as they are written.
python_names <- function(names, case) {
  vapply(strsplit(names, ":", fixed = TRUE), function(parts) {
    written <- paste(sub("\\[T.*", "", parts), collapse = " * ")
    if (length(parts) > 1 && !grepl(written, case$formula, fixed = TRUE)) parts <- rev(parts)
    sub("(Intercept)", "Intercept", gsub("/", " / ", paste(parts, collapse = ":")), fixed = TRUE)
  }, "")
}

labels_of <- function(case) attr(terms(as.formula(case$formula)), "term.labels")

columns_of <- function(labels) all.vars(reformulate(c("1", labels)))

# The complete rows, repeated by their weights. Columns with a role get a name that starts with a dot.
rows_of <- function(case) {
  d <- as.data.frame(getExportedValue(case$rdatasets[1], case$rdatasets[2]))
  d[] <- lapply(d, function(x) if (is.factor(x)) as_levels(as.character(x)) else x)
  d$rownames <- seq_len(nrow(d))
  for (name in names(case$prepare)) d[[name]] <- eval(str2lang(sub("%", "%%", case$prepare[[name]])), d)
  columns <- all.vars(as.formula(case$formula))
  d <- d[complete.cases(d[columns]), ]
  role <- function(name, otherwise = NULL) if (name %in% names(case$options)) d[[case$options[[name]]]] else otherwise
  y <- d[[columns[1]]]
  if (!is.null(case$event)) y <- as.numeric(y == case$event)
  if (!is.null(case$options$order)) y <- ordered(y, case$options$order)
  d$.y <- if (is.factor(y)) y else y / role("trials", 1)
  d$.trials <- role("trials", 1)
  d$.weight <- d$.trials * role("sampling_weights", 1) / mean(role("sampling_weights", 1))
  d$.offset <- role("offset", 0)
  d$.cluster <- role("cluster")
  d$.set <- role("strata")
  d[rep(seq_len(nrow(d)), role("weights", 1)), ]
}

first_five <- function(d) head(which(!duplicated(d$rownames)), 5)

# Python has no copy of this data, so the file holds a count for each pattern of its flags.
is_counted <- function(case) case$rdatasets[1] == "logistf"

pattern_counts <- function(case) {
  d <- rows_of(case)[all.vars(as.formula(case$formula))]
  rows <- as.list(table(do.call(paste0, d)))
  list(credit = "logistf::sex2; Cytel, LogXact 9 manual (2010)", columns = names(d), rows = rows)
}

# One line for each field, so that a change shows in a diff.
write_case <- function(case, answers, path) {
  versions <- vapply(answers$packages, function(name) paste(name, packageVersion(name)), "")
  case$source <- paste0("R ", getRversion(), ": ", paste(versions, collapse = ", "))
  case$terms <- answers$terms
  if (is_counted(case)) {
    case$counts <- pattern_counts(case)
    case$rdatasets <- NULL
  }
  lines <- function(fields) {
    fields <- Filter(Negate(is.null), fields)
    values <- vapply(fields, jsonlite::toJSON, "", auto_unbox = TRUE, digits = I(12))
    paste0('"', names(fields), '":', values, collapse = ",\n")
  }
  writeLines(paste0("{", lines(case), ',\n"expected":{\n', lines(answers$expected), "\n}}"), path)
}
