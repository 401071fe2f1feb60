"""A finished analysis as Python users see it, whether it ran here or on a service."""

import io
import json
import os
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from pydantic import ValidationError

from blockfit.analyses.base import Analysis, FinishedJob, Inputs, Refers
from blockfit.bar import Bar
from blockfit.errors import InputError, suggestion
from blockfit.network.network import Network
from blockfit.network.reading import read_network
from blockfit.network.writing import write_network
from blockfit.plots.canvas import Figure, drawn
from blockfit.progress import Progress

if TYPE_CHECKING:
    from blockfit.mixed.survey import Survey

_FORMAT = 1
_MOST_FAULTS = 3


class Objects:
    """Networks, surveys and finished jobs under the ids that specs name them by: in memory, or else at a `service`."""

    def __init__(self, service: Inputs | None = None) -> None:
        self.by_id: dict[str, Any] = {}
        self.service = service

    def network(self, network_id: str) -> Network:
        return self._find(network_id, Refers.NETWORK, Network)

    def survey(self, survey_id: str) -> "Survey":
        return self._find(survey_id, Refers.SURVEY, _survey_type())

    def job(self, job_id: str) -> FinishedJob:
        return self._find(job_id, Refers.JOB, FinishedJob)

    def add(self, value: Any) -> Any:
        """The id of a network, survey or analysis; a list of them as a list of ids; anything else as it is."""
        if isinstance(value, list) and value and isinstance(value[0], Analysed):
            return [self.add(item) for item in value]
        if isinstance(value, Analysed):
            self.by_id, self.service = self.by_id | value.objects.by_id, self.service or value.objects.service
        elif not isinstance(value, Network | _survey_type()):
            return value
        self.by_id[name := getattr(value, "id", None) or f"{type(value).__name__.lower()}-{id(value):x}"] = value
        return name

    def _find(self, name: str, what: Refers, kind: type) -> Any:
        if name not in self.by_id and self.service:
            self.by_id[name] = getattr(self.service, what.value)(name)
        if not isinstance(found := self.by_id.get(name), kind):
            raise InputError(f"Pass the {'fit' if what is Refers.JOB else what.value} itself, not '{name}'.")
        return found


@dataclass(frozen=True, repr=False)
class Analysed(FinishedJob):
    """A result with its `tables`. The result's fields can be read directly, as in `fit.within.coefficients`.

    `id` is that of the job, if a service ran it.
    """

    objects: Objects
    id: str | None = None

    def __getattr__(self, name: str) -> Any:
        if name == "result" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.result, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *type(self.result).model_fields, "finding"]

    def __repr__(self) -> str:
        warnings = "\n".join(f"Warning: {warning}" for warning in self.result.warnings)
        return "\n\n".join(filter(None, [self.result.finding, str(self.result), warnings]))

    def _repr_html_(self) -> str:
        more = {"<code>.tables</code>": self.tables, "<code>.plot(name)</code>": self.plots}
        return "".join(
            [
                f"<p><strong>{escape(self.result.finding)}</strong></p>",
                *(f"<p><em>Warning:</em> {escape(warning)}</p>" for warning in self.result.warnings),
                f"<pre>{escape(str(self.result))}</pre>",
                *(f"<p><small>{how}: {escape(', '.join(names))}</small></p>" for how, names in more.items() if names),
            ]
        )

    @property
    def plots(self) -> list[str]:
        return list(analysis_of(self.spec.kind).plots(self))

    def plot(self, name: str, file: str | Path | None = None) -> Figure:
        """One of `plots` as a Matplotlib figure, which is also saved if a .svg, .png or .pdf file is named."""
        if name not in (plots := analysis_of(self.spec.kind).plots(self)):
            raise InputError(f"There is no plot '{name}'. {suggestion(name, plots)}")
        return drawn(lambda: plots[name](self.objects), file, Path(file or "").suffix[1:].lower() or "png")

    def follow(self, suggestion: int = 1, *, progress: Progress | None = None) -> "Analysed":
        """Run one of a goodness of fit's `suggestions`, counted from 1."""
        offered = getattr(self.result, "suggestions", [])
        if not 1 <= suggestion <= len(offered):
            raise InputError(f"There is no suggestion {suggestion}: this result has {len(offered)}.")
        return run(offered[suggestion - 1].spec, self.objects, progress)

    def drawn_network(self, simulation: int = 1) -> Network:
        """A draw of `simulate`, `sample` or `null_sample`, counted from 1."""
        if (convert := analysis_of(self.spec.kind).drawn_network) is None:
            raise InputError(f"A job of kind '{self.spec.kind}' has no draws. Use simulate or null_sample.")
        return convert(self, simulation, self.objects)

    def save(self, file: str | os.PathLike[str]) -> None:
        """As a zip archive of JSON and Parquet files, with the data and the fits that it builds on. `load` opens it."""
        entries = {}
        with tempfile.TemporaryDirectory(dir=Path(file).parent) as folder:
            with zipfile.ZipFile(partial := Path(folder, "partial"), "w") as archive:
                for place, (name, thing) in enumerate(dict(self._with_inputs("", self)).items()):
                    entries[name], tables = _packed(thing)
                    if isinstance(thing, Network):
                        write_network(thing, network := Path(folder, "network.parquet.zip"))
                        archive.write(network, f"{place}/{network.name}")
                    for title, table in tables.items():
                        table.write_parquet(buffer := io.BytesIO())
                        archive.writestr(f"{place}/{title}.parquet", buffer.getvalue())
                archive.writestr("contents.json", json.dumps({"format": _FORMAT, "entries": entries}))
            partial.replace(file)

    def _with_inputs(self, name: str, thing: Any) -> Iterator[tuple[str, Any]]:
        yield name, thing
        for what in Refers if isinstance(thing, FinishedJob) else ():
            for each in thing.spec.references(what):
                yield from self._with_inputs(each, getattr(self.objects, what.value)(each))


def _packed(thing: Any) -> tuple[dict[str, Any], dict[str, pl.DataFrame]]:
    if isinstance(thing, Network):
        return {"is": "network"}, {}
    if isinstance(thing, _survey_type()):
        return {
            "is": "survey",
            "population_size": thing.population_size,
            "tables": ["counts", "groups"],
        }, thing.tables()
    dumps = {name: getattr(thing, name).model_dump(mode="json") for name in ("spec", "result")}
    return {"is": "job", "tables": list(thing.tables), **dumps}, dict(thing.tables)


def load(file: str | os.PathLike[str]) -> Analysed:
    """What `save` wrote. It can be plotted, checked and simulated from as before. No code in the file is run."""
    from blockfit.mixed.reading import read_survey

    objects = Objects()
    try:
        with zipfile.ZipFile(file) as archive, tempfile.TemporaryDirectory() as folder:
            if (contents := json.loads(archive.read("contents.json")))["format"] != _FORMAT:
                raise InputError(f"{file} was saved in format {contents['format']}. Upgrade Blockfit.")
            for place, (name, entry) in enumerate(contents["entries"].items()):
                tables = {
                    title: pl.read_parquet(archive.read(f"{place}/{title}.parquet"))
                    for title in entry.get("tables", [])
                }
                if entry["is"] == "network":
                    objects.by_id[name] = read_network(archive.extract(f"{place}/network.parquet.zip", folder))
                elif entry["is"] == "survey":
                    objects.by_id[name] = read_survey(**tables, population_size=entry["population_size"])
                else:
                    objects.by_id[name] = restored(entry["spec"], entry["result"], tables, objects)
    except (zipfile.BadZipFile, KeyError) as error:
        raise InputError(f"{file} is not a saved analysis: {error}") from None
    return objects.by_id.pop("")


def restored(
    spec: dict[str, Any], result: dict[str, Any], tables: Any, objects: Objects, id: str | None = None
) -> Analysed:
    """From JSON. A service adds fields of its own to a result."""
    analysis = analysis_of(spec["kind"])
    own = {name: value for name, value in result.items() if name in analysis.result.model_fields}
    return Analysed(analysis.spec.model_validate(spec), analysis.result.model_validate(own), tables, objects, id)


class _WithBar(Progress):
    def __init__(self, bar: Bar) -> None:
        self._bar = bar

    def report(self, stage: str, fraction: float, **_: Any) -> None:
        self._bar.show(stage, fraction)


def run(fields: dict[str, Any], objects: Objects, progress: Progress | None) -> Analysed:
    analysis = analysis_of(kind := fields["kind"])
    try:
        spec = analysis.spec(**fields).completed(objects)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:_MOST_FAULTS]]
        raise InputError(f"An option of {kind} is at fault. {'; '.join(faults)}.") from None
    analysis.check(spec, objects)
    with Bar() as bar:
        outcome = analysis.run(spec, objects, progress or _WithBar(bar))
    return Analysed(spec, outcome.result, outcome.tables, objects)


def _survey_type() -> Any:
    from blockfit.mixed.survey import Survey  # brings in SciPy

    return Survey


def analysis_of(kind: str) -> Analysis[Any, Any]:
    from blockfit.analyses.registry import ANALYSES  # brings in numba, which reading a file does not need

    if kind not in ANALYSES:
        raise InputError(f"There is no kind '{kind}'. Choose from {', '.join(ANALYSES)}.")
    return ANALYSES[kind]
