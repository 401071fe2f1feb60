# R's generics, from what the service has computed.

print.blockfit_network <- function(x, ...) {
  cat("Network ", x$id, ": ", x$n_nodes, " nodes and ", x$n_edges, " ties\n", sep = "")
  invisible(x)
}

print.blockfit_job <- function(x, ...) {
  writeLines(strwrap(c(x$finding, sprintf("Warning: %s", unlist(x$warnings)))))
  if (inherits(x, "blockfit_fit")) print(coef(x), ...)
  if (length(x$tables)) cat("Tables:", paste(x$tables, collapse = ", "), "\n")
  if (length(x$plots)) cat("Plots:", paste(x$plots, collapse = ", "), "\n")
  invisible(x)
}

plot.blockfit_job <- function(x, which = x$plots[[1]], ...) {
  if (!length(x$plots)) stop("A job of kind '", x$kind, "' has no plots.", call. = FALSE)
  on.exit(unlink(file))
  picture <- png::readPNG(bf_download(x, file <- tempfile(fileext = ".png"), which))
  margins <- graphics::par(mar = rep(0, 4))
  on.exit(graphics::par(margins), add = TRUE)
  graphics::plot.new()
  graphics::plot.window(c(0, ncol(picture)), c(0, nrow(picture)), asp = 1, xaxs = "i", yaxs = "i")
  graphics::rasterImage(picture, 0, 0, ncol(picture), nrow(picture), interpolate = TRUE)
  invisible(x)
}

gof <- function(object, ...) UseMethod("gof")

gof.blockfit_job <- function(object, ...) bf_run("gof", fit_id = object, ...)

# This generic hides statnet's where it is attached later.
gof.default <- function(object, ...) getExportedValue("ergm", "gof")(object, ...)

simulate.blockfit_job <- function(object, nsim = 1, seed = NULL, output = c("network", "stats", "edgelist"), ...) {
  output <- match.arg(output)
  kept <- if (output == "stats") "statistics" else "networks"
  seed <- seed %or% sample.int(.Machine$integer.max, 1)
  job <- bf_run("simulate", fit_id = object, n_simulations = nsim, seed = seed, output = kept, ...)
  if (output == "stats") return(as.matrix(bf_table(job, "statistics")[-1]))
  ties <- bf_table(job, "edges")
  if (output == "edgelist" || is.null(object[["graph"]])) return(ties)
  draws <- lapply(seq_len(nsim), function(draw) with_ties(object[["graph"]], ties[ties$simulation == draw, ]))
  if (nsim == 1) draws[[1]] else draws
}

parts_of <- function(fit) Filter(Negate(is.null), list(fit[["within"]] %or% unclass(fit), fit[["between"]]))

tidy.blockfit_fit <- function(x, conf.int = FALSE, conf.level = 0.95, exponentiate = FALSE, ...) {
  columns <- c(estimate = "estimate", std.error = "std_error", statistic = "z", p.value = "p_value")
  columns <- c(columns, if (conf.int) c(conf.low = "ci_low", conf.high = "ci_high"))
  rows <- do.call(rbind, Map(function(part, prefix) {
    rows <- part$coefficients
    if (length(rows)) data.frame(term = paste0(prefix, rows$term), lapply(columns, function(name) as.numeric(rows[[name]])))
  }, parts_of(x), c("", "between.")[seq_along(parts_of(x))]))
  if (conf.int && conf.level != (x[["level"]] %or% 0.95)) {
    tested <- rows$term[!is.na(rows$std.error)]
    ends <- suppressWarnings(bf_run("contrast", fit_id = x, terms = tested, level = conf.level))$coefficients
    rows[c("conf.low", "conf.high")] <- ends[match(rows$term, ends$term), c("ci_low", "ci_high")]
  }
  scaled <- if (exponentiate) intersect(c("estimate", "conf.low", "conf.high"), names(rows))
  rows[scaled] <- lapply(rows[scaled], exp)
  rows
}

glance.blockfit_fit <- function(x, ...) {
  scores <- lapply(c(logLik = "log_likelihood", AIC = "aic", BIC = "bic"), function(name) x[[name]] %or% NA_real_)
  data.frame(scores, nobs = nobs(x))
}

coef.blockfit_fit <- function(object, ...) with(tidy(object), stats::setNames(estimate, term))

total <- function(fit, name) sum(vapply(parts_of(fit), function(part) as.numeric(part[[name]] %or% NA), 0))

nobs.blockfit_fit <- function(object, ...) total(object, "n_pairs")

logLik.blockfit_fit <- function(object, ...) {
  value <- object[["log_likelihood"]] %or% NA_real_
  structure(value, df = total(object, "n_parameters"), nobs = nobs(object), class = "logLik")
}

vcov.blockfit_fit <- function(object, ...) {
  table <- bf_table(object, "covariance")
  terms <- names(coef(object))
  places <- match(terms, table$term)
  structure(as.matrix(table[-1])[places, places, drop = FALSE], dimnames = list(terms, terms))
}

confint.blockfit_fit <- function(object, parm = TRUE, level = 0.95, ...) {
  rows <- tidy(object, conf.int = TRUE, conf.level = level)
  ends <- cbind(rows$conf.low, rows$conf.high)
  dimnames(ends) <- list(rows$term, paste(format(50 + c(-50, 50) * level, trim = TRUE), "%"))
  ends[parm, , drop = FALSE]
}

summary.blockfit_fit <- function(object, ...) {
  rows <- tidy(object)
  table <- structure(as.matrix(rows[-1]), dimnames = list(rows$term, c("Estimate", "Std. Error", "z value", "Pr(>|z|)")))
  structure(list(fit = object, coefficients = table), class = "blockfit_summary")
}

print.blockfit_summary <- function(x, ...) {
  fit <- x$fit
  writeLines(c(strwrap(fit$finding), "", paste("Formula:", fit$spec$formula), strwrap(fit[["fitted_as"]]), ""))
  stats::printCoefmat(x$coefficients, ...)
  notes <- c(
    sprintf("Standard errors: %s.", parts_of(fit)[[1]][["std_error_method"]]),
    sprintf("Log-likelihood %.2f, AIC %.1f, BIC %.1f", fit[["log_likelihood"]], fit[["aic"]], fit[["bic"]]),
    sprintf("Warning: %s", unlist(fit$warnings))
  )
  writeLines(c("", strwrap(notes, exdent = 2)))
  invisible(x)
}
