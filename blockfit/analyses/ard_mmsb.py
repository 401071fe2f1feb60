"""The kind `ard_mmsb`: each respondent's weights over communities, from counts of ties into groups."""

from typing import Literal

import numpy as np
import polars as pl

from blockfit.analyses.aggregate import SurveySpec
from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.mmsb import community_plots
from blockfit.analyses.sources import Wanted
from blockfit.errors import InputError, listing
from blockfit.mixed.ard import ArdOptions, batch_count, fit_ard
from blockfit.mixed.rows import means_of
from blockfit.mixed.stored import Communities, StoredFit, stored_blocks, stored_matrix, stored_means
from blockfit.mixed.survey import Survey
from blockfit.network.network import Network
from blockfit.plots import mixed
from blockfit.progress import Progress
from blockfit.simulation.counts import CountModel, check_counts
from blockfit.simulation.goodness import Goodness
from blockfit.simulation.mixed import MixedModel
from blockfit.simulation.models import NetworkModel
from blockfit.threads import one_blas_thread, thread_count


class ArdResult(Communities, Result):
    identified_by: Literal["members", "prior"]
    """The counts identify only the product of B and eta. `members`: eta is tied to the weights of each group's members,
    as far as they are among the respondents. `prior`: no respondent's group is known, and B is taken to be mostly
    diagonal."""
    degree_shape: float | None
    """The shape of the degree factors' gamma distribution, whose variance is its inverse. Null without factors."""
    total_count: int

    def __str__(self) -> str:
        return f"{self.n_communities} communities, with B and eta told apart by the {self.identified_by}"


class ArdSpec(ArdOptions, SurveySpec):
    kind: Literal["ard_mmsb"]

    def network_model(self, wanted: Wanted, inputs: Inputs) -> NetworkModel:
        """Of the ties among the respondents. Those of a survey are directed, and none is observed."""
        fit = inputs.job(wanted.fit_id)
        assert isinstance(fit.result, ArdResult)
        ids, sizes = fit.tables["blocks"]["node"].rename("id"), np.array(fit.result.community_sizes)
        if self.network_id is None:
            network = Network(ids, np.empty(0, np.int32), np.empty(0, np.int32), directed=True)
        elif (network := self.network(inputs)).n_nodes > len(ids):
            network = network.keep_nodes(network.ids.is_in(ids.implode()).to_numpy())
        ties = float(sizes @ stored_matrix(fit.tables) @ sizes)
        return MixedModel(network, stored_blocks(fit.tables), wanted.scope, fit.tables, self.n_communities, ties)

    def goodness_cost(self, n_draws: int, inputs: Inputs) -> Cost:
        extent = self.extent(inputs)
        weights = extent.n_rows * self.n_communities
        memory = extent.memory_bytes * (1 + thread_count()) + 24 * weights + 300 * n_draws * extent.n_groups
        return Cost(memory, n_draws * (5e-8 * weights + 2e-7 * extent.n_counts), n_draws)

    def goodness(self, fit_id: str, n_draws: int, seed: int, inputs: Inputs, progress: Progress) -> Goodness:
        fit, survey = inputs.job(fit_id), self.survey(inputs, progress)[0].of_known_groups()
        assert isinstance(fit.result, ArdResult)
        nodes, width = fit.tables["blocks"], self.n_communities
        posteriors = stored_means(fit.tables, width) * nodes["evidence"].to_numpy()[:, None]
        mixes = fit.tables["group_memberships"]["weight"].to_numpy().reshape(-1, width)
        rates = survey.sizes[:, None] * np.einsum("gl,kl->gk", mixes, stored_matrix(fit.tables))
        model = CountModel(survey, posteriors, nodes["degree_factor"].to_numpy(), fit.result.degree_shape, rates)
        return check_counts(model, n_draws, seed, progress)


def check(spec: ArdSpec, inputs: Inputs) -> Cost:
    (n_rows, n_groups, n_counts, memory), width = spec.extent(inputs), spec.n_communities
    if spec.survey_id is not None:
        n_groups = int(inputs.survey(spec.survey_id).known.sum())
    if not n_counts:
        raise InputError("The network has no ties, so there is nothing to estimate.")
    if width > min(n_rows, n_groups):
        raise InputError(
            f"Counts from {n_rows:,} respondents into {n_groups:,} groups of known size cannot tell {width:,} "
            f"communities apart. Ask for at most {min(n_rows, n_groups):,}."
        )
    tallies = 24 * n_groups * width * (batch_count(n_rows, n_groups) + 10)
    seconds = 1e-6 * n_rows * width + 2e-8 * n_counts * width + 1e-6 * n_groups * width**2
    return Cost(memory + n_rows * (500 + 30 * width) + tallies + 1e4 * width**2, seconds)


def run(spec: ArdSpec, inputs: Inputs, progress: Progress) -> Outcome[ArdResult]:
    progress.report("counts", 0)
    whole, warnings = spec.survey(inputs, progress)
    survey = whole.of_known_groups()
    if not survey.counts.nnz:
        raise InputError("No respondent has a tie into a group, so there is nothing to estimate.")
    with one_blas_thread():
        fit = fit_ard(survey, spec, spec.seed, progress)
    stored = StoredFit(survey.ids, fit.posteriors, fit.matrix, progress)
    n_silent = int((np.diff(survey.counts.indptr) == 0).sum())
    result = ArdResult(
        **dict(stored.summary(fit.lower_bound, fit.converged)),
        identified_by="members" if (survey.own_groups >= 0).any() else "prior",
        degree_shape=fit.degree_shape or None,
        total_count=int(survey.counts.sum()),
        warnings=warnings + _survey_warnings(whole, survey) + stored.warnings(fit.converged, n_silent),
    )
    groups, communities = np.indices(fit.group_posteriors.shape).reshape(2, -1)
    mixes = means_of(fit.group_posteriors)[:, stored.order].ravel()
    tables = {
        "blocks": stored.tables["blocks"].with_columns(degree_factor=fit.factors),
        "group_memberships": pl.DataFrame(
            {"group": survey.groups.gather(groups), "community": communities + 1, "weight": mixes}
        ),
    }
    return Outcome(result, stored.tables | tables)


def _survey_warnings(whole: Survey, used: Survey) -> list[str]:
    warnings = []
    if not whole.known.all():
        warnings.append(f"Groups of unknown size are left out: {listing(whole.groups.filter(~whole.known))}.")
    if whole.weights is not None:
        warnings.append("The survey weights are not used: the communities are those of the respondents as sampled.")
    if empty := len(used.groups) - np.count_nonzero(np.bincount(used.own_groups + 1)[1:]):
        warnings.append(
            f"For {empty:,} of the {len(used.groups):,} groups no respondent is a known member. The counts identify "
            "only the product of B and a group's mix, so where members cannot tell them apart, B is taken to be mostly "
            "diagonal."
        )
    return warnings


def plots(job: FinishedJob) -> Plots:
    own: Plots = {"group_memberships": lambda _: mixed.group_mixes(job.tables["group_memberships"])}
    return own | community_plots(job)


ARD_MMSB = Analysis(
    kind="ard_mmsb",
    title="Mixed membership from counts",
    summary="Fit a mixed-membership block model to counts of ties into groups.",
    spec=ArdSpec,
    result=ArdResult,
    check=check,
    run=run,
    examples=[{"kind": "ard_mmsb", "network_id": "example", "groups": "table", "n_communities": 12, "tolerance": 0.1}],
    role="fit",
    plots=plots,
)
