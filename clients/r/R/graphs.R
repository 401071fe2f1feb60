# statnet's and igraph's objects, to the service and back. A list of statnet networks is a network's waves.

is_waves <- function(value) {
  is.list(value) && !is.object(value) && length(value) > 1 && all(vapply(value, inherits, NA, "network"))
}

is_graph <- function(value) inherits(value, c("network", "igraph")) || is_waves(value)

first_wave <- function(graph) if (is_waves(graph)) graph[[1]] else graph

# The nodes' names; or their numbers, unless the names tell them apart.
ids_of <- function(graph) {
  graph <- first_wave(graph)
  is_igraph <- inherits(graph, "igraph")
  names <- if (is_igraph) igraph::vertex_attr(graph, "name") else network::network.vertex.names(graph)
  if (is.null(names) || anyNA(names) || anyDuplicated(names)) {
    names <- seq_len(if (is_igraph) igraph::vcount(graph) else network::network.size(graph))
  }
  if (is.numeric(names)) format(names, scientific = FALSE, trim = TRUE, digits = 15) else as.character(names)
}

is_directed <- function(graph) {
  if (inherits(graph, "igraph")) igraph::is_directed(graph) else network::is.directed(first_wave(graph))
}

attribute_names <- function(graph) {
  if (!is_graph(graph)) return(graph[["attributes"]]$name)
  if (inherits(graph, "igraph")) igraph::vertex_attr_names(graph) else network::list.vertex.attributes(first_wave(graph))
}

graph_attribute <- function(graph, name) {
  if (!is_graph(graph)) return(NULL)
  if (inherits(graph, "igraph")) igraph::graph_attr(graph, name) else network::get.network.attribute(first_wave(graph), name)
}

bf_upload <- function(graph, pairs = list(), ...) {
  if (!is_graph(graph)) stop("Give a statnet network, a list of them, or an igraph graph.", call. = FALSE)
  parts <- if (inherits(graph, "igraph")) igraph_tables(graph) else list(edges = with_ids(graph))
  if (length(pairs)) parts$pairs <- pair_table(pairs, graph)
  dir.create(folder <- tempfile())
  on.exit(unlink(folder, recursive = TRUE))
  files <- Map(function(part, name) {
    saveRDS(part, file <- file.path(folder, paste0(name, ".rds")), compress = FALSE)
    curl::form_file(file)
  }, parts, names(parts))
  usual <- list(name = "From R", directed = is_directed(graph), literal_codes = TRUE)
  if (inherits(graph, "igraph")) usual$id_column <- "id"
  fields <- lapply(utils::modifyList(usual, list(...)), function(value) {
    if (is.logical(value)) tolower(value) else as.character(value)
  })
  request <- do.call(httr2::req_body_multipart, c(list(route("networks")), files, fields))
  structure(answer(request), class = "blockfit_network")
}

with_ids <- function(graph) {
  if (is_waves(graph)) return(lapply(graph, with_ids))
  network::network.vertex.names(graph) <- ids_of(graph)
  graph
}

igraph_tables <- function(graph) {
  ids <- ids_of(graph)
  ends <- igraph::as_edgelist(graph, names = FALSE)
  edges <- data.frame(source = ids[ends[, 1]], target = ids[ends[, 2]])
  edges$weight <- igraph::edge_attr(graph, "weight")
  attributes <- Filter(is.atomic, igraph::vertex_attr(graph))
  attributes$name <- NULL
  names(attributes)[names(attributes) == "id"] <- "id.1"
  list(edges = edges, nodes = data.frame(c(list(id = ids), attributes), check.names = FALSE))
}

# Matrices are by position, as in statnet. That of a two-mode network may have a row for each node of the first mode.
pair_table <- function(matrices, graph) {
  ids <- ids_of(graph)
  first_mode <- if (inherits(graph, "network")) network::get.network.attribute(graph, "bipartite") %or% 0 else 0
  tables <- Map(function(values, name) {
    values <- if (inherits(values, "igraph")) as.matrix(values[]) else as.matrix(values)
    is_square <- all(dim(values) == length(ids))
    if (!is_square && !all(dim(values) == c(first_mode, length(ids) - first_mode))) {
      stop("'", name, "' is ", nrow(values), " by ", ncol(values), ", but the network has ", length(ids), " nodes.", call. = FALSE)
    }
    if (is_square) diag(values) <- 0
    if (anyNA(values)) stop("'", name, "' has missing values.", call. = FALSE)
    cells <- which(values != 0, arr.ind = TRUE)
    table <- data.frame(source = ids[cells[, 1]], target = ids[cells[, 2] + if (is_square) 0 else first_mode])
    table[[name]] <- as.numeric(values[cells])
    table
  }, matrices, names(matrices))
  table <- Reduce(function(left, right) merge(left, right, by = c("source", "target"), all = TRUE), tables)
  table[is.na(table)] <- 0
  table
}

# The graph's nodes and attributes, with these ties in place of its own.
with_ties <- function(graph, ties) {
  if (is_waves(graph)) graph <- graph[[length(graph)]]
  ends <- cbind(match(ties$source, ids_of(graph)), match(ties$target, ids_of(graph)))
  if (inherits(graph, "igraph")) {
    graph <- igraph::add_edges(igraph::delete_edges(graph, igraph::E(graph)), t(ends))
    return(if ("weight" %in% igraph::edge_attr_names(graph)) igraph::delete_edge_attr(graph, "weight") else graph)
  }
  graph <- network::delete.edges(graph, network::valid.eids(graph))
  if (nrow(ends)) network::add.edges(graph, ends[, 1], ends[, 2]) else graph
}
