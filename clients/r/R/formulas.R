# An R formula as the service reads it: its text, with the values of R's variables, and the matrices that it names.

TERMS_OF_PAIRS <- c("edgecov", "dyadcov", "hamming")

translated <- function(formula, graph = NULL) {
  where <- environment(formula)
  if (length(formula) == 3) graph <- eval(formula[[2]], where)
  pairs <- list()

  covariate <- function(argument) {
    value <- eval(argument, where)
    name <- if (is.character(value) && !is.matrix(value)) value else deparse1(argument)
    if (identical(name, value)) value <- graph_attribute(graph, name)
    if (is.null(value)) return(name)
    if (!is_graph(graph)) stop("'", name, "' can be sent only with its network. Use bf_upload(pairs = ).", call. = FALSE)
    pairs[[name]] <<- value
    name
  }

  # A formula among the arguments is the service's to read: it holds terms, or an expression of attributes.
  argument <- function(value) {
    if (is_call_to(value, "~")) return(terms_in(value, in_operator = TRUE))
    if (length(all.vars(value))) eval(value, where) else value
  }

  terms_in <- function(part, in_operator = FALSE) {
    if (!is.call(part)) return(part)
    if (is_call_to(part, TERMS_OF_PAIRS)) {
      place <- if ("x" %in% names(part)) "x" else 2
      part[[place]] <- covariate(part[[place]])
    } else if (is_call_to(part, c("+", "~", "(", "offset", ":", "*"))) {
      part[-1] <- lapply(part[-1], terms_in, in_operator)
    } else {
      part[-1] <- lapply(part[-1], if (in_operator) known_value else argument)
    }
    part
  }

  # Here a name may as well be an attribute, so only single numbers and strings of R's stand in for theirs.
  known_value <- function(value) {
    is_own <- is.name(value) && !as.character(value) %in% attribute_names(graph)
    found <- if (is_own) get0(as.character(value), where)
    if (is.atomic(found) && length(found) == 1) found else terms_in(value, in_operator = TRUE)
  }

  text <- deparse1(terms_in(formula[[length(formula)]]), control = c("keepNA", "niceNames"))
  list(text = text, graph = graph, pairs = pairs)
}

is_call_to <- function(part, names) is.call(part) && is.name(part[[1]]) && as.character(part[[1]]) %in% names
