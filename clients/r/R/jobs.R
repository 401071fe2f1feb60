# Running jobs, and fetching what they made.

bf_run <- function(kind, ..., progress = interactive()) {
  spec <- list(...)
  data <- Find(is_graph, spec) %or% Find(function(value) inherits(value, "blockfit_job"), spec)[["graph"]]
  if (inherits(spec[["formula"]], "formula")) {
    written <- translated(spec[["formula"]], spec[["network_id"]])
    data <- written$graph
    spec$formula <- written$text
    spec$network_id <- if (is_graph(data)) bf_upload(data, pairs = written$pairs) else data
  }
  fields <- fields_of(kind)
  spec <- Map(function(value, name) as_field(value, fields[[name]]), spec, names(spec))
  body <- jsonlite::toJSON(c(list(kind = kind), spec), auto_unbox = TRUE, digits = I(17), null = "null", na = "null")
  id <- answer(httr2::req_body_raw(route("jobs"), enc2utf8(body), "application/json"))$id

  job <- NULL
  on.exit(if (is.null(job)) try(perform(httr2::req_method(route("jobs", id, "cancel"), "POST")), silent = TRUE))
  job <- bf_job(id, progress)
  job$graph <- if (is_graph(data)) data
  for (each in job$warnings) warning(each, call. = FALSE)
  job
}

# R has no scalars, so the field's schema says whether one value is a list of one.
as_field <- function(value, schema) {
  if (is_graph(value)) value <- bf_upload(value)
  if (inherits(value, c("blockfit_job", "blockfit_network"))) value <- value$id
  if (is.list(value) && length(value) && all(vapply(value, inherits, NA, "blockfit_job"))) {
    value <- vapply(value, `[[`, "", "id", USE.NAMES = FALSE)
  }
  if (is.null(value) || !is.atomic(value) || is.matrix(value)) return(value)
  types <- setdiff(unlist(lapply(schema$anyOf %or% list(schema), `[[`, "type")), "null")
  if (!is.null(names(value)) && "object" %in% types) return(as.list(value))
  if ("array" %in% types && all(types %in% c("array", "object"))) I(unname(value)) else value
}

bf_job <- function(id, progress = interactive()) {
  polling <- httr2::req_headers(route("jobs", id), Prefer = "wait=1")
  answer(route("jobs", id))  # an address that has never answered is more likely wrong than down
  shown <- FALSE
  on.exit(if (shown) cat("\r", strrep(" ", 72), "\r", sep = "", file = stderr()))
  while (is.null((job <- patiently(polling))$finished_at)) {
    if (shown <- progress) {
      bar <- strrep("#", round(24 * job$progress$fraction))
      cat(sprintf("\r[%-24s] %3.0f%%  %-38.38s", bar, 100 * job$progress$fraction, job$progress$stage), file = stderr())
    }
  }
  if (job$status != "succeeded") {
    detail <- if (is.null(job$error)) "The job was canceled." else job$error$detail
    stop(errorCondition(detail, class = "blockfit_failure", id = id))
  }
  result <- c(list(id = id, spec = job$spec), patiently(route("jobs", id, "result")))
  has_coefficients <- !is.null(result[["coefficients"]]) || !is.null(result[["within"]])
  structure(result, class = c(if (has_coefficients) "blockfit_fit", "blockfit_job"))
}

bf_table <- function(job, name) {
  as.data.frame(answer(httr2::req_url_query(route("jobs", job$id, "tables", name), format = "json")))
}

bf_download <- function(job, file, name = sub("\\.[^.]*$", "", basename(file))) {
  format <- tolower(sub(".*\\.", "", file))
  steps <- switch(format, html = "report", svg = , png = , pdf = c("plots", name), c("tables", name))
  response <- perform(httr2::req_url_query(route("jobs", job$id, steps), format = if (format != "html") format))
  writeBin(httr2::resp_body_raw(response), file)
  invisible(file)
}

hergm <- function(formula, ...) bf_run("hergm", formula = formula, ...)

bf_ergm <- function(formula, ...) bf_run("ergm", formula = formula, ...)
