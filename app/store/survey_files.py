"""A survey on disk, and what is said of it."""

import hashlib
import json
from pathlib import Path

import numpy as np
import polars as pl
from pydantic import Field
from scipy import sparse

from app.store.staging import Staged
from blockfit.errors import BlockfitError
from blockfit.mixed.reading import SurveyOptions, read_survey_files
from blockfit.mixed.survey import Survey
from blockfit.network.reading import ReadLimits
from blockfit.schema import Schema

FORMAT_VERSION = 1
_PARTS = {"data": "<f8", "indices": "<i4", "indptr": "<i4"}
_MOST_NAMED = 200


class Group(Schema):
    name: str
    size: int | None
    total_count: int


class SurveyDescription(Schema):
    n_respondents: int
    n_groups: int
    hidden_groups: list[str]
    """Those without a size, up to 200."""
    groups: list[Group] = Field(default_factory=list)
    """Up to 200."""
    population_size: int | None
    total_count: int
    n_missing: int
    """The questions that were not answered."""
    weighted: bool
    n_own_groups: int
    """The respondents whose own group is known."""
    notes: list[str]
    """How the files were understood, and what deserves a look."""


def stage_survey(
    counts: Path, groups: Path, options: SurveyOptions, limits: ReadLimits, scratch: Path
) -> Staged[SurveyDescription]:
    survey, notes = read_survey_files(counts, groups, options, limits)
    folder = scratch / "staged"
    folder.mkdir()
    totals = survey.counts.sum(axis=0)
    description = SurveyDescription(
        n_respondents=len(survey.ids),
        n_groups=len(survey.groups),
        hidden_groups=survey.groups.filter(~survey.known).head(_MOST_NAMED).to_list(),
        groups=[
            Group(name=name, size=None if np.isnan(size) else int(size), total_count=int(total))
            for name, size, total in zip(survey.groups[:_MOST_NAMED], survey.sizes, totals, strict=False)
        ],
        population_size=survey.population_size,
        total_count=int(survey.counts.sum()),
        n_missing=survey.missing.nnz,
        weighted=survey.weights is not None,
        n_own_groups=int((survey.own_groups >= 0).sum()),
        notes=notes,
    )
    return Staged(folder, _write(survey, folder), description)


def _write(survey: Survey, folder: Path) -> str:
    """Returns the content hash, which depends on the values alone."""
    about = {"format_version": FORMAT_VERSION, "population_size": survey.population_size}
    files = {
        "survey.json": json.dumps(about | {"groups": survey.groups.to_list()}).encode(),
        "ids.json": json.dumps(survey.ids.to_list()).encode(),
        "sizes": survey.sizes.astype("<f8").tobytes(),
        "own_groups": survey.own_groups.astype("<i4").tobytes(),
        "weights": b"" if survey.weights is None else survey.weights.astype("<f8").tobytes(),
    }
    for name, matrix in (("counts", survey.counts), ("missing", survey.missing)):
        files |= {f"{name}.{part}": getattr(matrix, part).astype(form).tobytes() for part, form in _PARTS.items()}
    digest = hashlib.sha256()
    for name, content in files.items():
        (folder / name).write_bytes(content)
        digest.update(hashlib.sha256(content).digest())
    return f"sha256:{digest.hexdigest()}"


def read_survey(folder: Path) -> Survey:
    about = json.loads((folder / "survey.json").read_text())
    if about["format_version"] != FORMAT_VERSION:
        raise BlockfitError(f"The survey is stored in format {about['format_version']}. Upgrade Blockfit to read it.")
    ids, groups = pl.Series("id", json.loads((folder / "ids.json").read_text())), pl.Series("group", about["groups"])

    def matrix(name: str) -> sparse.csr_array:
        parts = tuple(np.fromfile(folder / f"{name}.{part}", form) for part, form in _PARTS.items())
        return sparse.csr_array(parts, (len(ids), len(groups)))

    sizes, weights = (np.fromfile(folder / name, "<f8") for name in ("sizes", "weights"))
    answers = matrix("counts"), matrix("missing"), np.fromfile(folder / "own_groups", "<i4")
    return Survey(ids, groups, sizes, *answers, weights if len(weights) else None, about["population_size"])
