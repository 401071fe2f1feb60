"""The job kinds as plain functions. Options are the fields of the HTTP specs, and results are the same objects."""

import inspect
import textwrap
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from pydantic.fields import FieldInfo

from blockfit.analysed import Analysed, Objects, analysis_of, run
from blockfit.analyses.base import Refers
from blockfit.network.network import Network
from blockfit.progress import Progress

if TYPE_CHECKING:
    from blockfit.mixed.survey import Survey

Function = TypeVar("Function", bound=Callable[..., Any])
_OBJECTS = {Refers.NETWORK: Network, Refers.JOB: Analysed}


def analyse(kind: str, *, progress: Progress | None = None, **options: Any) -> Analysed:
    """Run any job kind. Wherever its spec takes an id, pass the network or the earlier analysis itself."""
    objects = Objects()
    return run({"kind": kind} | {name: objects.add(value) for name, value in options.items()}, objects, progress)


class _KindFunction:
    """A function whose signature and docstring spell out `**options`, as the fields of the kind that it is named for.

    They are made when asked for, since the kinds are slow to import.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self.__name__, self.__qualname__ = function, function.__name__, function.__qualname__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._function(*arguments, **options)

    def __get__(self, *_: object) -> Self:  # which makes `help` take it for a function
        return self

    def __reduce__(self) -> str:
        return self.__name__

    @property
    def __signature__(self) -> inspect.Signature:
        signature = inspect.signature(self._function)
        *parameters, _ = signature.parameters.values()
        for name, about in self._options().items():
            default = inspect.Parameter.empty if about.is_required() else about.get_default(call_default_factory=True)
            annotation = next((kind | None for mark, kind in _OBJECTS.items() if mark in about.metadata), None)
            parameters.append(_keyword(name, default, annotation or about.annotation))
        return signature.replace(parameters=[*parameters, _keyword("progress", None, Progress | None)])

    @property
    def __doc__(self) -> str:  # type: ignore[override]
        manual = {name: about.description or "" for name, about in self._options().items()}
        manual["progress"] = "Watches or stops the work. By default a bar is shown."
        entries = [f"{name}\n{textwrap.indent(words, '    ')}".rstrip() for name, words in manual.items()]
        return "\n".join([inspect.cleandoc(self._function.__doc__ or ""), "\nOptions\n-------", *entries])

    def _options(self) -> dict[str, FieldInfo]:
        taken = {"kind", "network_id", "survey_id", "fit_id", "fit_ids", *inspect.signature(self._function).parameters}
        fields = analysis_of(self.__name__).spec.model_fields
        return {name: about for name, about in fields.items() if name not in taken}


def _with_options(function: Function) -> Function:
    return cast(Function, _KindFunction(function))


def _keyword(name: str, default: Any, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _counts_of(source: "Survey | Network") -> dict[str, Any]:
    return {"network_id" if isinstance(source, Network) else "survey_id": source}


@_with_options
def statistics(network: Network, formula: str, **options: Any) -> dict[str, float]:
    """The formula's statistics, by name."""
    return analyse("statistics", network_id=network, formula=formula, **options).statistics


@_with_options
def cluster(network: Network, n_blocks: int | str | None = None, **options: Any) -> Analysed:
    """Recover blocks."""
    return analyse("cluster", network_id=network, n_blocks=n_blocks, **options)


@_with_options
def hergm(network: Network, formula: str, **options: Any) -> Analysed:
    """Fit a hierarchical ERGM. Give `blocks`, `n_blocks` or `clustering_id`."""
    return analyse("hergm", network_id=network, formula=formula, **options)


@_with_options
def ergm(network: Network, formula: str, **options: Any) -> Analysed:
    """Fit an ERGM, by default by Monte Carlo maximum likelihood."""
    return analyse("ergm", network_id=network, formula=formula, **options)


@_with_options
def ego_ergm(survey: Network, formula: str, **options: Any) -> Analysed:
    """Fit an ERGM of a population to a network that was read as `egocentric`."""
    return analyse("ego_ergm", network_id=survey, formula=formula, **options)


@_with_options
def sample(network: Network, size: float, **options: Any) -> Analysed:
    """Draw what a survey of some `design` would see. `drawn_network()` gives each sample."""
    return analyse("sample", network_id=network, size=size, **options)


@_with_options
def tergm(network: Network, formula: str, **options: Any) -> Analysed:
    """Fit a temporal ERGM to a network's waves."""
    return analyse("tergm", network_id=network, formula=formula, **options)


@_with_options
def saom(network: Network, formula: str, **options: Any) -> Analysed:
    """Fit an actor-oriented model to a network's waves."""
    return analyse("saom", network_id=network, formula=formula, **options)


@_with_options
def dynamic_mmsb(network: Network, n_communities: int | str, **options: Any) -> Analysed:
    """Fit mixed memberships that drift from wave to wave."""
    return analyse("dynamic_mmsb", network_id=network, n_communities=n_communities, **options)


@_with_options
def simulate(source: Analysed | Network | None = None, **options: Any) -> Analysed:
    """Draw from a fit; or from a `formula` and its `coefficients`, on a network's nodes or on `n_nodes`."""
    options["fit_id" if isinstance(source, Analysed) else "network_id"] = source
    return analyse("simulate", **options)


@_with_options
def gof(fit: Analysed, **options: Any) -> Analysed:
    """Check a fit against networks drawn from it."""
    return analyse("gof", fit_id=fit, **options)


@_with_options
def compare(*fits: Analysed, **options: Any) -> Analysed:
    """Rank fits to one network by AIC and BIC."""
    return analyse("compare", fit_ids=list(fits), **options)


@_with_options
def contrast(fit: Analysed, **options: Any) -> Analysed:
    """Intervals at any `level`, and a Wald test, for some `terms` or `contrasts` of a fit's coefficients."""
    return analyse("contrast", fit_id=fit, **options)


@_with_options
def margins(fit: Analysed, **options: Any) -> Analysed:
    """An ERGM's average marginal effects, and its predicted probabilities at each value of a term."""
    return analyse("margins", fit_id=fit, **options)


@_with_options
def er(network: Network, **options: Any) -> Analysed:
    """Fit one tie probability for all pairs."""
    return analyse("er", network_id=network, **options)


@_with_options
def sbm(network: Network, **options: Any) -> Analysed:
    """Fit a stochastic block model. Give `blocks`, `n_blocks`, `sweep` or `clustering_id`."""
    return analyse("sbm", network_id=network, **options)


@_with_options
def predict(fit: Analysed, **options: Any) -> Analysed:
    """The tie probabilities of `pairs`, or the likeliest absent ties of `nodes`."""
    return analyse("predict", fit_id=fit, **options)


@_with_options
def null_sample(network: Network | None = None, **options: Any) -> Analysed:
    """Draw graphs from a `space`, with a network's degrees; or with `degrees`, or `out_degrees` and `in_degrees`."""
    return analyse("null_sample", network_id=network, **options)


@_with_options
def null_test(network: Network, **options: Any) -> Analysed:
    """Test a network's statistics against the graphs of a `space` that have its degrees."""
    return analyse("null_test", network_id=network, **options)


@_with_options
def modularity(network: Network, **options: Any) -> Analysed:
    """Score a `partition`, or find communities, against the ties to be expected in a `space`."""
    return analyse("modularity", network_id=network, **options)


@_with_options
def mmsb(network: Network, n_communities: int | str, **options: Any) -> Analysed:
    """Fit a mixed-membership block model."""
    return analyse("mmsb", network_id=network, n_communities=n_communities, **options)


def read_survey(counts: Any, groups: Any, **options: Any) -> "Survey":
    """Aggregated relational data, from files or data frames. `options` are the fields of the upload."""
    from blockfit.mixed.reading import read_survey  # brings in SciPy

    return read_survey(counts, groups, **options)


@_with_options
def aggregate(network: Network, groups: str, **options: Any) -> Analysed:
    """Count each node's ties into the groups that an attribute names."""
    return analyse("aggregate", network_id=network, groups=groups, **options)


@_with_options
def ard_mmsb(source: "Survey | Network", n_communities: int | str, **options: Any) -> Analysed:
    """Fit a mixed-membership block model to a survey, or to a network's ties into `groups`."""
    return analyse("ard_mmsb", n_communities=n_communities, **_counts_of(source), **options)


@_with_options
def scale_up(source: "Survey | Network", **options: Any) -> Analysed:
    """Estimate personal network sizes and the sizes of hidden groups."""
    return analyse("scale_up", **_counts_of(source), **options)
