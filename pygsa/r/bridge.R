# The R side of the session.

# Calls a function, and returns its value, error and warnings as data. The user's random stream is put back.
guarded <- function(.function, ...) {
  stream <- globalenv()$.Random.seed
  on.exit({
    if (is.null(stream)) rm(".Random.seed", envir = globalenv()) else assign(".Random.seed", stream, globalenv())
  })
  set.seed(1)
  value <- NULL
  error <- warnings <- character()
  note <- function(condition) {
    warnings <<- union(warnings, conditionMessage(condition))
    invokeRestart("muffleWarning")
  }
  utils::capture.output(invisible(tryCatch(
    value <- withCallingHandlers(suppressMessages(.function(...)), warning = note),
    error = function(condition) error <<- conditionMessage(condition)
  )))
  list(value, error, warnings)
}

version_of <- function(package) {
  if (requireNamespace(package, quietly = TRUE)) format(utils::packageVersion(package)) else ""
}
