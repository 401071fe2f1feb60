\name{hergm}
\alias{hergm}
\alias{bf_ergm}
\alias{bf_run}
\alias{bf_job}
\alias{bf_connect}
\alias{bf_upload}
\alias{bf_table}
\alias{bf_download}
\alias{gof}
\alias{tidy}
\alias{glance}
\title{Run jobs on a Blockfit service}
\description{
\code{hergm} and \code{bf_ergm} fit a hierarchical or an ordinary ERGM, and \code{bf_run} runs a job of any kind. They
upload the network and any matrix that \code{edgecov} names, and wait. An interrupt cancels the job.
}
\usage{
hergm(formula, ...)
bf_ergm(formula, ...)
bf_run(kind, ..., progress = interactive())
bf_job(id, progress = interactive())
bf_connect(url = Sys.getenv("BLOCKFIT_URL", LOCAL_URL), token = Sys.getenv("BLOCKFIT_TOKEN"))
bf_upload(graph, pairs = list(), ...)
bf_table(job, name)
bf_download(job, file, name = sub("\\\\.[^.]*$", "", basename(file)))
gof(object, ...)
}
\arguments{
\item{formula}{As in statnet. Its left side is a \code{graph}, or what \code{bf_upload} returned.}
\item{...}{Fields of the job's spec, or of the upload. A graph or an earlier job may stand for an id.}
\item{kind}{Any kind of job that the service lists.}
\item{progress}{Whether to show a bar.}
\item{id}{The id of a job, whose result is waited for.}
\item{url, token}{Of the service. That on this machine needs neither.}
\item{graph}{A statnet network, a list of them as waves, or an igraph graph.}
\item{pairs}{Named matrices: covariates of pairs, by position.}
\item{job, object}{A job's result.}
\item{name}{One of its \code{tables} or \code{plots}.}
\item{file}{Ending in .csv, .xlsx or .parquet for a table, .svg, .png or .pdf for a plot, or .html for the report.}
}
\value{
A job's result is a list of its fields. A fit has methods for \code{summary}, \code{coef}, \code{vcov}, \code{confint},
\code{logLik}, \code{nobs}, \code{plot}, \code{gof}, \code{simulate}, \code{tidy} and \code{glance}.
}
\examples{\dontrun{
fit <- hergm(net ~ edges + nodematch("grade") + gwesp(0.5, fixed = TRUE), n_blocks = 50)
summary(fit)
plot(gof(fit))
}}
