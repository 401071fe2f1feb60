"""The job kinds as plain functions. Options are the fields of the HTTP specs, and results are the same objects."""

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from blockfit.analyses.base import FinishedJob
from blockfit.errors import InputError, suggestion
from blockfit.network.network import Network
from blockfit.plots.canvas import Figure, drawn
from blockfit.progress import Progress

if TYPE_CHECKING:
    from blockfit.mixed.survey import Survey


class Objects:
    """Networks, surveys and finished jobs in memory, under the ids that specs name them by."""

    def __init__(self) -> None:
        self.by_id: dict[str, Any] = {}

    def network(self, network_id: str) -> Network:
        return self._find(network_id, Network)

    def survey(self, survey_id: str) -> "Survey":
        return self._find(survey_id, _survey_type())

    def job(self, job_id: str) -> FinishedJob:
        return self._find(job_id, FinishedJob)

    def add(self, value: Any) -> Any:
        """The id of a network, survey or analysis; a list of them as a list of ids; anything else as it is."""
        if isinstance(value, list) and value and isinstance(value[0], Analysed):
            return [self.add(item) for item in value]
        if isinstance(value, Analysed):
            self.by_id |= value.objects.by_id
        elif not isinstance(value, Network | _survey_type()):
            return value
        self.by_id[name := f"{type(value).__name__.lower()}-{id(value):x}"] = value
        return name

    def _find(self, name: str, kind: type) -> Any:
        if not isinstance(found := self.by_id.get(name), kind):
            raise InputError(
                f"Pass the {'fit' if kind is FinishedJob else kind.__name__.lower()} itself, not '{name}'."
            )
        return found


@dataclass(frozen=True, repr=False)
class Analysed(FinishedJob):
    """A result with its `tables`. The result's fields can be read directly, as in `fit.within.coefficients`."""

    objects: Objects

    def __getattr__(self, name: str) -> Any:
        if name == "result":
            raise AttributeError(name)
        return getattr(self.result, name)

    def __repr__(self) -> str:
        return "\n".join([str(self.result), *(f"Warning: {warning}" for warning in self.result.warnings)])

    @property
    def plots(self) -> list[str]:
        return list(_analysis(self.spec.kind).plots(self))

    def plot(self, name: str, file: str | Path | None = None) -> Figure:
        """One of `plots` as a Matplotlib figure, which is also saved if a .svg, .png or .pdf file is named."""
        if name not in (plots := _analysis(self.spec.kind).plots(self)):
            raise InputError(f"There is no plot '{name}'. {suggestion(name, plots)}")
        return drawn(lambda: plots[name](self.objects), file, Path(file or "").suffix[1:].lower() or "png")

    def follow(self, suggestion: int = 1, *, progress: Progress | None = None) -> "Analysed":
        """Run one of a goodness of fit's `suggestions`, counted from 1."""
        offered = getattr(self.result, "suggestions", [])
        if not 1 <= suggestion <= len(offered):
            raise InputError(f"There is no suggestion {suggestion}: this result has {len(offered)}.")
        return _run(offered[suggestion - 1].spec, self.objects, progress)

    def drawn_network(self, simulation: int = 1) -> Network:
        """A draw of `simulate`, `sample` or `null_sample`, counted from 1."""
        if (convert := _analysis(self.spec.kind).drawn_network) is None:
            raise InputError(f"A job of kind '{self.spec.kind}' has no draws. Use simulate or null_sample.")
        return convert(self, simulation, self.objects)


def analyse(kind: str, *, progress: Progress | None = None, **options: Any) -> Analysed:
    """Run any job kind. Wherever its spec takes an id, pass the network or the earlier analysis itself."""
    objects = Objects()
    return _run({"kind": kind} | {name: objects.add(value) for name, value in options.items()}, objects, progress)


def _run(fields: dict[str, Any], objects: Objects, progress: Progress | None) -> Analysed:
    analysis = _analysis(kind := fields["kind"])
    try:
        spec = analysis.spec(**fields).completed(objects)
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors())
        raise InputError(f"An option of {kind} is at fault. {'; '.join(itertools.islice(faults, 3))}.") from None
    analysis.check(spec, objects)
    outcome = analysis.run(spec, objects, progress or Progress())
    return Analysed(spec, outcome.result, outcome.tables, objects)


def _survey_type() -> Any:
    from blockfit.mixed.survey import Survey  # brings in SciPy

    return Survey


def _counts_of(source: "Survey | Network") -> dict[str, Any]:
    return {"network_id" if isinstance(source, Network) else "survey_id": source}


def _analysis(kind: str) -> Any:
    from blockfit.analyses.registry import ANALYSES  # brings in numba, which reading a file does not need

    if kind not in ANALYSES:
        raise InputError(f"There is no kind '{kind}'. Choose from {', '.join(ANALYSES)}.")
    return ANALYSES[kind]


def statistics(network: Network, formula: str, **options: Any) -> dict[str, float]:
    """The formula's statistics, by name."""
    return analyse("statistics", network_id=network, formula=formula, **options).statistics


def cluster(network: Network, n_blocks: int | str | None = None, **options: Any) -> Analysed:
    """Recover blocks."""
    return analyse("cluster", network_id=network, n_blocks=n_blocks, **options)


def hergm(network: Network, formula: str, **options: Any) -> Analysed:
    """Fit a hierarchical ERGM. Give `blocks`, `n_blocks` or `clustering_id`."""
    return analyse("hergm", network_id=network, formula=formula, **options)


def ergm(network: Network, formula: str, **options: Any) -> Analysed:
    """Fit an ERGM, by default by Monte Carlo maximum likelihood."""
    return analyse("ergm", network_id=network, formula=formula, **options)


def ego_ergm(survey: Network, formula: str, **options: Any) -> Analysed:
    """Fit an ERGM of a population to a network that was read as `egocentric`."""
    return analyse("ego_ergm", network_id=survey, formula=formula, **options)


def sample(network: Network, size: float, **options: Any) -> Analysed:
    """Draw what a survey of some `design` would see. `drawn_network()` gives each sample."""
    return analyse("sample", network_id=network, size=size, **options)


def tergm(network: Network, formula: str, **options: Any) -> Analysed:
    """Fit a temporal ERGM to a network's waves."""
    return analyse("tergm", network_id=network, formula=formula, **options)


def saom(network: Network, formula: str, **options: Any) -> Analysed:
    """Fit an actor-oriented model to a network's waves."""
    return analyse("saom", network_id=network, formula=formula, **options)


def dynamic_mmsb(network: Network, n_communities: int | str, **options: Any) -> Analysed:
    """Fit mixed memberships that drift from wave to wave."""
    return analyse("dynamic_mmsb", network_id=network, n_communities=n_communities, **options)


def simulate(source: Analysed | Network | None = None, **options: Any) -> Analysed:
    """Draw from a fit; or from a `formula` and its `coefficients`, on a network's nodes or on `n_nodes`."""
    options["fit_id" if isinstance(source, Analysed) else "network_id"] = source
    return analyse("simulate", **options)


def gof(fit: Analysed, **options: Any) -> Analysed:
    """Check a fit against networks drawn from it."""
    return analyse("gof", fit_id=fit, **options)


def compare(*fits: Analysed) -> Analysed:
    """Rank fits to one network by AIC and BIC."""
    return analyse("compare", fit_ids=list(fits))


def contrast(fit: Analysed, **options: Any) -> Analysed:
    """Intervals at any `level`, and a Wald test, for some `terms` or `contrasts` of a fit's coefficients."""
    return analyse("contrast", fit_id=fit, **options)


def er(network: Network, **options: Any) -> Analysed:
    """Fit one tie probability for all pairs."""
    return analyse("er", network_id=network, **options)


def sbm(network: Network, **options: Any) -> Analysed:
    """Fit a stochastic block model. Give `blocks`, `n_blocks`, `sweep` or `clustering_id`."""
    return analyse("sbm", network_id=network, **options)


def predict(fit: Analysed, **options: Any) -> Analysed:
    """The tie probabilities of `pairs`, or the likeliest absent ties of `nodes`."""
    return analyse("predict", fit_id=fit, **options)


def null_sample(network: Network | None = None, **options: Any) -> Analysed:
    """Draw graphs from a `space`, with a network's degrees; or with `degrees`, or `out_degrees` and `in_degrees`."""
    return analyse("null_sample", network_id=network, **options)


def null_test(network: Network, **options: Any) -> Analysed:
    """Test a network's statistics against the graphs of a `space` that have its degrees."""
    return analyse("null_test", network_id=network, **options)


def modularity(network: Network, **options: Any) -> Analysed:
    """Score a `partition`, or find communities, against the ties to be expected in a `space`."""
    return analyse("modularity", network_id=network, **options)


def mmsb(network: Network, n_communities: int | str, **options: Any) -> Analysed:
    """Fit a mixed-membership block model."""
    return analyse("mmsb", network_id=network, n_communities=n_communities, **options)


def read_survey(counts: Any, groups: Any, **options: Any) -> "Survey":
    """Aggregated relational data, from files or data frames. `options` are the fields of the upload."""
    from blockfit.mixed.reading import read_survey

    return read_survey(counts, groups, **options)


def aggregate(network: Network, groups: str, **options: Any) -> Analysed:
    """Count each node's ties into the groups that an attribute names."""
    return analyse("aggregate", network_id=network, groups=groups, **options)


def ard_mmsb(source: "Survey | Network", n_communities: int | str, **options: Any) -> Analysed:
    """Fit a mixed-membership block model to a survey, or to a network's ties into `groups`."""
    return analyse("ard_mmsb", n_communities=n_communities, **_counts_of(source), **options)


def scale_up(source: "Survey | Network", **options: Any) -> Analysed:
    """Estimate personal network sizes and the sizes of hidden groups."""
    return analyse("scale_up", **_counts_of(source), **options)
