"""The kind `ard_mmsb`: each respondent's weights over communities, from counts of ties into groups."""

from typing import Literal

import numpy as np
import polars as pl

from blockfit.analyses.aggregate import SurveySpec
from blockfit.analyses.base import Analysis, Cost, FinishedJob, Inputs, Outcome, Plots, Result
from blockfit.analyses.findings import of_communities
from blockfit.analyses.mmsb import community_plots
from blockfit.analyses.sources import Wanted
from blockfit.errors import InputError, listing
from blockfit.mixed.ard import TRIAL_SWEEPS, WARMING_SWEEPS, fit_ard
from blockfit.mixed.choice import LIKELY_COUNT, LIKELY_TRIES
from blockfit.mixed.counts import sweep_work
from blockfit.mixed.options import DirichletOptions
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
    """The counts identify only the product of B and eta. `members`: eta is learnt from each group's members among the
    respondents. `prior`: fewer groups have known members than there are communities, so B is taken to be mostly
    diagonal, and has no intervals."""
    total_count: int

    def __str__(self) -> str:
        return f"{self.n_communities} communities, with B and eta told apart by the {self.identified_by}"

    def _finding(self) -> str:
        assumed = " That pattern is assumed, since too few groups have known members." * (self.identified_by == "prior")
        return of_communities(self.community_sizes, self.block_matrix) + assumed


class ArdSpec(DirichletOptions, SurveySpec):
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
        return MixedModel(network, stored_blocks(fit.tables), wanted.scope, fit.tables, ties)

    def goodness_cost(self, n_draws: int, inputs: Inputs) -> Cost:
        extent = self.extent(inputs)
        weights = extent.n_rows * (LIKELY_COUNT if self.n_communities == "auto" else self.n_communities)
        memory = extent.memory_bytes * (1 + thread_count()) + 24 * weights + 300 * n_draws * extent.n_groups
        return Cost(memory, n_draws * (5e-8 * weights + 2e-7 * extent.n_counts), n_draws)

    def goodness(self, fit_id: str, n_draws: int, seed: int, inputs: Inputs, progress: Progress) -> Goodness:
        fit, survey = inputs.job(fit_id), self.survey(inputs, progress)[0].of_known_groups()
        assert isinstance(fit.result, ArdResult)
        nodes, width = fit.tables["blocks"], fit.result.n_communities
        posteriors = stored_means(fit.tables, width) * nodes["evidence"].to_numpy()[:, None]
        groups = fit.tables["group_memberships"]
        mixes = groups["weight"].to_numpy().reshape(-1, width)
        modelled = survey.sizes[:, None] * np.einsum("gl,kl->gk", mixes, stored_matrix(fit.tables))
        rates = groups["expected_count"].to_numpy().reshape(-1, width) if "expected_count" in groups else modelled
        model = CountModel(survey, posteriors, nodes["degree_factor"].to_numpy(), fit.result.degree_shape, rates)
        return check_counts(model, n_draws, seed, progress)


def check(spec: ArdSpec, inputs: Inputs) -> Cost:
    (n_rows, n_groups, n_counts, memory), asked = spec.extent(inputs), spec.n_communities
    if spec.survey_id is not None:
        n_groups = int(inputs.survey(spec.survey_id).known.sum())
    if not n_counts:
        raise InputError("The network has no ties, so there is nothing to estimate.")
    width = min(LIKELY_COUNT, n_rows, n_groups) if asked == "auto" else asked
    if width > min(n_rows, n_groups):
        raise InputError(
            f"Counts from {n_rows:,} respondents into {n_groups:,} groups of known size cannot tell {width:,} "
            f"communities apart. Ask for at most {min(n_rows, n_groups):,}."
        )
    work = sweep_work(n_rows, n_groups, 2 * n_counts, width)
    sweeps = spec.most_sweeps(work) + WARMING_SWEEPS / 3 + (asked == "auto") * LIKELY_TRIES * TRIAL_SWEEPS
    return Cost(memory + n_rows * (500 + 30 * width) + 600 * n_groups * width + 1e4 * width**2, 1e-9 * work * sweeps)


def run(spec: ArdSpec, inputs: Inputs, progress: Progress) -> Outcome[ArdResult]:
    progress.report("counts", 0)
    whole, warnings = spec.survey(inputs, progress)
    survey = whole.of_known_groups()
    if not survey.counts.nnz:
        raise InputError("No respondent has a tie into a group, so there is nothing to estimate.")
    with one_blas_thread():
        fit = fit_ard(survey, spec, spec.seed, progress)
    totals, levels = survey.counts.sum(axis=1), fit.chain.levels
    stored = StoredFit(survey.ids, fit.chain.means, totals, levels.respondents, fit.matrix, fit.intervals, progress)
    result = ArdResult(
        **dict(stored.summary(fit.trace, levels.factors or None, fit.tried)),
        identified_by="members" if fit.intervals else "prior",
        total_count=int(totals.sum()),
        warnings=warnings
        + _survey_warnings(whole, survey, len(fit.matrix))
        + stored.warnings(fit.trace, "Respondents"),
    )
    groups, communities = np.indices(fit.mixes.shape).reshape(2, -1)
    mixes, counts = (values[:, stored.order].ravel() for values in (fit.mixes, fit.chain.sums.rates))
    tables = {
        "blocks": stored.tables["blocks"].with_columns(degree_factor=fit.factors),
        "group_memberships": pl.DataFrame(
            {
                "group": survey.groups.gather(groups),
                "community": communities + 1,
                "weight": mixes,
                "expected_count": counts,
            }
        ),
    }
    return Outcome(result, stored.tables | tables)


def _survey_warnings(whole: Survey, used: Survey, width: int) -> list[str]:
    warnings = []
    if not whole.known.all():
        warnings.append(f"Groups of unknown size are left out: {listing(whole.groups.filter(~whole.known))}.")
    if used.n_groups_with_members < width:
        warnings.append(
            f"Respondents are known members of {used.n_groups_with_members:,} groups, fewer than the communities. The "
            "counts identify only the product of B and a group's mix, so B is taken to be mostly diagonal, and has no "
            "intervals."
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
    examples=[
        {"kind": "ard_mmsb", "network_id": "example", "groups": "table", "n_communities": 12, "max_iterations": 30}
    ],
    role="fit",
    plots=plots,
)
