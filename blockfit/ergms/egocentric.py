"""An ERGM from an egocentric survey (Krivitsky and Morris 2017).

Some statistics are sums over nodes of what each can report. Their weighted means, scaled to a stand-in population of
copies of the egos, are the targets of a fit; and the survey's variance of those means gives the errors.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from blockfit.arrays import Floats, Ints
from blockfit.ergms.features import add_features, log_odds, pack_features, profiles
from blockfit.ergms.histograms import Degrees, TiePartners
from blockfit.ergms.jackknife import Errors, with_variances
from blockfit.ergms.local import localize
from blockfit.ergms.model import Model
from blockfit.ergms.results import PartOutcome
from blockfit.ergms.space import EVERY_GRAPH
from blockfit.ergms.statistics import Count, product
from blockfit.errors import InputError
from blockfit.network.egos import egos_of
from blockfit.network.network import Network

DESIGN_BASED = "the survey's design, through the inverse of the Fisher information"
_LEAST_STAND_INS, _STAND_INS_AN_EGO, _MOST_STAND_INS = 2000, 4, 1_000_000
_LEAST_FOR_LARGE = 20_000


def _can_be_reported(count: Count) -> bool:
    return isinstance(count.histogram, Degrees) or (isinstance(count.histogram, TiePartners) and count.is_plain)


@dataclass(frozen=True)
class EgoSample:
    """The `survey`'s model, and for each ego its weight, its stratum and the cluster that it was drawn with."""

    survey: Model
    weights: Floats
    strata: Ints
    clusters: Ints
    population_size: int | None

    def __post_init__(self) -> None:
        statistics, n_egos = self.survey.statistics, len(self.weights)
        unseen = [count.column for count in statistics.counts if not _can_be_reported(count)]
        unseen += [feature.columns.max() for feature in statistics.features if feature.is_listed]
        unseen += [c for c, role in enumerate(self.survey.roles) if role.models_degrees and not statistics.dependent[c]]
        for column in unseen:
            raise InputError(f"An ego cannot report its share of '{statistics.names[column]}'. Remove that term.")
        if "edges" not in statistics.names or self.survey.offsets.any() or statistics.constants:
            raise InputError("The formula needs `edges`, which takes up the size of the population, and no offset().")
        if self.closes_triads and not (self.survey.network.sources >= n_egos).any():
            raise InputError(
                "A term on shared partners needs the ties among each ego's alters. Upload them as `pairs`."
            )
        if self.closes_triads and not n_egos <= (self.population_size or 0) <= _MOST_STAND_INS:
            raise InputError(
                "A coefficient of shared partners depends on the size of the population. Give `population_size`, of "
                f"at most {_MOST_STAND_INS:,}."
            )
        if (self.population_size or n_egos) < n_egos:
            raise InputError(f"`population_size` must be at least the {n_egos:,} egos.")
        if (np.bincount(self._strata_of_clusters) < 2).any():
            raise InputError("Errors need at least two egos, or clusters, in each stratum. Merge the small strata.")

    @property
    def closes_triads(self) -> bool:
        return any(isinstance(count.histogram, TiePartners) for count in self.survey.statistics.counts)

    @property
    def n_stand_ins(self) -> int:
        usual = max(_LEAST_STAND_INS, min(_STAND_INS_AN_EGO * len(self.weights), _LEAST_FOR_LARGE), len(self.weights))
        return self.population_size or usual if self.closes_triads else min(self.population_size or usual, usual)

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    def population(self, totals: Floats) -> Model:
        """Copies of the egos, in proportion to their weights. Like egos lie together, so no kind is off by two."""
        network, statistics, size = self.survey.network, self.survey.statistics, self.n_stand_ins
        values = localize(self.survey).features.node_values[: len(self.weights)]
        order = np.argsort(profiles(values)[0], kind="stable")
        copied = order[np.cumsum(self.shares[order])[:-1].searchsorted((np.arange(size) + 0.5) / size)]
        attributes = {name: each.gather(copied) for name, each in network.attributes.items() if name[:1] != "("}
        nodes = replace(Network.from_ties(size, [], [], directed=False), attributes=attributes)
        return replace(self.survey, network=nodes, statistics=statistics.among(copied), space=EVERY_GRAPH).with_targets(
            totals
        )

    def contributions(self) -> Floats:
        """Each ego's share of each statistic: all of what is counted by node, and half of what is counted by tie."""
        network, statistics, n_egos = self.survey.network, self.survey.statistics, len(self.weights)
        ties, found = network.ties[network.sources < n_egos], np.zeros((n_egos, len(statistics)))
        features, starts = pack_features(statistics.features, network), ties[:, 0].searchsorted(np.arange(n_egos + 1))
        for ego, row in enumerate(found):
            add_features(features, ties[starts[ego] : starts[ego + 1]], row)
        found /= 2
        partners = np.bincount(network.ties.ravel())[ties[:, 1]].astype(float) - 1
        for count in statistics.counts:
            if isinstance(count.histogram, TiePartners):
                shares = np.bincount(ties[:, 0], count.weight(partners) / 2, n_egos).astype(float)
            else:
                keeps = pack_features([count.view.keeps or product()], network)
                degrees = np.bincount(ties[:, 0], log_odds(keeps, np.ones(1), ties), n_egos)
                shares = count.weight(degrees.astype(float)) * (count.view.flags[:n_egos] if count.view.members else 1)
            found[:, count.column] += count.sign * shares
        return found

    def degree_counts(self) -> Floats:
        """Scaled to the stand-ins."""
        degrees = np.bincount(egos_of(self.survey.network)) - 1
        return self.n_stand_ins * np.bincount(degrees, self.shares).astype(float)

    def with_survey_errors(self, fit: PartOutcome, contributions: Floats) -> PartOutcome:
        """The fit to the stand-ins as one to the population; to a population of 1, if its size is not known."""
        rows, size = fit.summary.coefficients, self.n_stand_ins
        noise = np.array([row.monte_carlo_error or 0 for row in rows]) ** 2
        inverse = with_variances(fit.errors.covariance, (fit.errors.variances - noise).clip(0))
        residuals = size * self.shares[:, None] * (contributions - self.shares @ contributions)
        strata, totals = (
            self._strata_of_clusters,
            np.column_stack([np.bincount(self._units, each) for each in residuals.T]),
        )
        sizes = np.bincount(strata)[strata, None]
        centred = totals - np.column_stack([np.bincount(strata, each) for each in totals.T])[strata] / sizes
        sampling = inverse @ (centred.T @ (centred * sizes / (sizes - 1))) @ inverse
        # The population is itself one draw of the model, which is all the error that a census would have.
        population = self.population_size or math.inf
        covariance = (1 - len(self.weights) / population) * sampling + inverse * size / population
        freedom = np.full(len(rows), float(len(strata) - strata.max() - 1))
        errors = Errors(covariance, freedom, DESIGN_BASED).plus(
            noise, inverse, math.inf, ", plus the Monte Carlo error"
        )
        shift = math.log(size / (self.population_size or 1))
        update = {"naive_std_error": None}
        rows = [
            row.model_copy(
                update=update
                | ({"estimate": row.estimate + shift} if row.term == "edges" and row.estimate is not None else {})
            )
            for row in rows
        ]
        unknown = dict.fromkeys(["log_likelihood", "log_likelihood_error", "aic", "bic"])
        note = {"coefficients": rows, "log_likelihood_note": "A weighted sample has no likelihood."}
        return replace(fit, summary=fit.summary.model_copy(update=unknown | note)).with_errors(errors)

    @cached_property
    def _units(self) -> Ints:
        """Clusters may be numbered anew in each stratum."""
        return profiles(np.column_stack([self.strata, self.clusters]))[0]

    @cached_property
    def _strata_of_clusters(self) -> Ints:
        return self.strata[np.unique(self._units, return_index=True)[1]]
