# Requests to the service.

session <- new.env()
LOCAL_URL <- "http://127.0.0.1:8000"
PASSING <- c(429, 502, 503, 504)
OUTAGE_SECONDS <- 600

`%or%` <- function(value, otherwise) if (is.null(value)) otherwise else value

bf_connect <- function(url = Sys.getenv("BLOCKFIT_URL", LOCAL_URL), token = Sys.getenv("BLOCKFIT_TOKEN")) {
  url <- sub("/+$", "", url)
  # The local service's token goes to no other server.
  if (!nzchar(token) && url == LOCAL_URL && file.exists(local_token_file())) {
    token <- readLines(local_token_file(), n = 1, warn = FALSE)
  }
  if (!nzchar(token)) {
    stop("There is no token for ", url, ". Set BLOCKFIT_TOKEN, or call bf_connect(url, token).", call. = FALSE)
  }
  list2env(list(url = url, token = token, kinds = NULL), session)
  invisible(url)
}

local_token_file <- function() {
  shared <- if (Sys.info()[["sysname"]] == "Darwin") "~/Library/Application Support" else "~/.local/share"
  file.path(Sys.getenv("BLOCKFIT_DATA_DIR", file.path(Sys.getenv("XDG_DATA_HOME", shared), "blockfit")), "token")
}

route <- function(...) {
  if (is.null(session$url)) bf_connect()
  steps <- vapply(c(...), utils::URLencode, "", reserved = TRUE)
  httr2::request(paste(c(session$url, "v1", steps), collapse = "/")) |>
    httr2::req_auth_bearer_token(session$token) |>
    httr2::req_error(is_error = function(response) FALSE)
}

# A refusal is an error of the class `blockfit_refusal`, with the service's words and its `status`.
perform <- function(request) {
  response <- withCallingHandlers(httr2::req_perform(request), error = function(error) {
    # Some versions of curl turn an interrupt into this error.
    if (grepl("aborted by an application callback", conditionMessage(error), fixed = TRUE)) rlang::interrupt()
  })
  status <- httr2::resp_status(response)
  if (status < 300) return(response)
  is_problem <- identical(httr2::resp_content_type(response), "application/problem+json")
  detail <- if (is_problem) parsed(response)$detail else paste0(session$url, " answered ", status, ".")
  stop(errorCondition(detail, class = "blockfit_refusal", status = status))
}

parsed <- function(response) jsonlite::parse_json(httr2::resp_body_string(response), simplifyVector = TRUE)

answer <- function(request) parsed(perform(request))

# A job outlives a restart of the service, so waiting for one goes on through an outage.
patiently <- function(request) {
  deadline <- Sys.time() + OUTAGE_SECONDS
  while (inherits(outcome <- tryCatch(answer(request), error = identity), "error")) {
    if (!(outcome$status %or% 503) %in% PASSING || Sys.time() > deadline) stop(outcome)
    Sys.sleep(2)
  }
  outcome
}

# The fields of a kind's spec, as JSON schemas.
fields_of <- function(kind) {
  if (is.null(session$kinds)) {
    kinds <- httr2::resp_body_json(perform(route("kinds")))
    session$kinds <- stats::setNames(lapply(kinds, function(each) each$spec_schema$properties), lapply(kinds, `[[`, "kind"))
  }
  session$kinds[[kind]]
}
