# Writes the files in this folder: Rscript make.R
suppressMessages(library(network))

pupils <- network.initialize(5, directed = TRUE, loops = TRUE)
add.edges(pupils, c(1, 2, 3, 4, 4), c(2, 3, 1, 1, 4))
network.vertex.names(pupils) <- c("ann", iconv("Zo\u00eb", "UTF-8", "latin1"), "007", "NA", "\u674e")
pupils %v% "age" <- c(11L, 12L, NA, 14L, 15L)
pupils %v% "height" <- c(1.5, NA, 2, 3, 4)
pupils %v% "team" <- c("a", NA, "b", "NA", "a")
pupils %v% "new" <- c(TRUE, FALSE, NA, TRUE, TRUE)
pupils %v% "hobbies" <- list(1:2, 1, 2, 3, 4)
pupils %e% "weight" <- c(1, 2, 3, 4, 5)
delete.edges(pupils, 2)
saveRDS(pupils, "pupils.rds")
saveRDS(pupils, "pupils_ascii.rds", ascii = TRUE, version = 2)

path <- network(cbind(c(1, 2, 3), c(2, 3, 4)), directed = FALSE, matrix.type = "edgelist")
star <- network(cbind(c(1, 1, 1), c(2, 3, 4)), directed = FALSE, matrix.type = "edgelist")
saveRDS(list(path, star), "waves.rds", compress = "bzip2")
helper <- function() stop("never run")
environment(helper) <- globalenv()
save(path, star, helper, file = "workspace.RData", compress = "xz")

edges <- data.frame(from = factor(c("b", "a")), to = c("c", "b"), date = as.Date(c("2024-01-31", "2024-02-01")))
nodes <- data.frame(id = c("a", "b", "c", "d"), rank = 1:4)
save(edges, nodes, file = "frames.rda")
saveRDS(as.matrix(pupils), "matrix.rds")

saveRDS(network.initialize(5, bipartite = 2, directed = FALSE), "two_mode.rds")
path[1, 4] <- NA
saveRDS(path, "missing_tie.rds")
saveRDS(as.matrix(path), "missing_cell.rds")
saveRDS(1:2000000000, "sequence.rds")
saveRDS(Reduce(function(inner, level) list(inner), 1:3000, NULL), "deep.rds")
