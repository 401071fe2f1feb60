set.seed(1)
n <- 60
team <- rep(1:4, each = 15)
gender <- sample(c("f", "m"), n, replace = TRUE)
distance <- as.matrix(dist(runif(n)))
upper <- upper.tri(distance)
tied <- upper & runif(n^2) < plogis(-3 + 2.5 * outer(team, team, "==") + outer(gender, gender, "==") - distance)
tied <- 1 * (tied | t(tied))
net <- network::network(tied, directed = FALSE, vertex.attr = list(team = team, gender = gender))
graph <- igraph::graph_from_adjacency_matrix(tied, "undirected", add.colnames = NA)
igraph::vertex_attr(graph) <- list(name = paste("pupil,", n:1), team = team, gender = gender)

# Independent ties are a logistic regression, whichever object holds them.
truth <- glm(tied[upper] ~ outer(gender, gender, "==")[upper] + distance[upper], binomial, epsilon = 1e-14)
attribute <- "gender"
for (data in list(net, graph)) {
  fit <- bf_ergm(data ~ edges + nodematch(attribute) + edgecov(distance))
  expect_equal(names(coef(fit)), c("edges", "nodematch.gender", "edgecov.distance"))
  expect_equivalent(coef(fit), coef(truth), tolerance = 1e-6)
  expect_equivalent(vcov(fit), vcov(truth), tolerance = 1e-5)
  expect_equivalent(confint(fit, level = 0.8), confint.default(truth, level = 0.8), tolerance = 1e-5)
  expect_equal(c(AIC(fit), BIC(fit)), c(AIC(truth), BIC(truth)))
  expect_equal(unlist(glance(fit)), c(logLik = logLik(truth), AIC = AIC(truth), BIC = BIC(truth), nobs = nobs(truth)))

  draws <- simulate(fit, nsim = 2, seed = 3)
  expect_inherits(draws[[2]], class(data))
  counted <- bf_run("statistics", formula = draws[[2]] ~ edges + nodematch("gender"))$statistics
  expect_equal(unlist(counted), simulate(fit, nsim = 2, seed = 3, output = "stats")[2, 1:2])
}

# A hierarchical fit has both parts, and leads on to other kinds.
decay <- 0.5
fit <- suppressWarnings(hergm(net ~ edges + nodematch("gender") + gwesp(decay, fixed = TRUE), blocks = "team", method = "mple"))
expect_equal(tidy(fit)$term, c("edges", "nodematch.gender", "gwesp.fixed.0.5", "between.edges", "between.nodematch.gender"))
expect_equivalent(sqrt(diag(vcov(fit))), tidy(fit)$std.error)
expect_equal(tidy(fit, conf.int = TRUE, exponentiate = TRUE)$conf.low, unname(exp(confint(fit)[, "2.5 %"])))
expect_stdout(print(summary(fit)), "between.nodematch.gender")
expect_equal(nrow(bf_table(fit, "blocks")), n)
expect_equal(bf_run("contrast", fit_id = fit, terms = "edges")$coefficients$estimate, coef(fit)[["edges"]])
check <- suppressWarnings(gof(fit, n_simulations = 5))
expect_stdout(print(check), "Plots: gof")
pdf(NULL)
expect_silent(plot(check))
invisible(dev.off())
expect_equal(readChar(bf_download(fit, tempfile(fileext = ".pdf"), "coefficients"), 4, useBytes = TRUE), "%PDF")

# A list of networks is a network's waves, and a network's own matrix can be named.
network::set.network.attribute(net, "far", distance)
expect_equal(bf_run("statistics", formula = net ~ edgecov("far"))$statistics[[1]], sum(distance * tied) / 2)
expect_equal(bf_run("waves", network_id = list(net, draws <- simulate(fit, seed = 1)))$waves$n_edges[1], sum(tied) / 2)

# Refusals keep the service's words.
expect_error(bf_ergm(net ~ edges + nodematch("gendr")), "Did you mean 'gender'", class = "blockfit_refusal")
expect_error(bf_ergm(net ~ edges + edgecov(distance[-1, -1])), "59 by 59")

# An interrupt cancels the job.
system(sprintf("(sleep 3; kill -INT %d)", Sys.getpid()), wait = FALSE)
shown <- capture.output(type = "message", {
  ending <- tryCatch(gof(fit, n_simulations = 1e5, spacing = 1e6, progress = TRUE), interrupt = function(signal) "interrupted")
})
expect_equal(ending, "interrupted")
expect_true(any(grepl("%", shown, fixed = TRUE)))
expect_equal(blockfit:::answer(blockfit:::route("jobs"))$items$status[1], "canceled")
