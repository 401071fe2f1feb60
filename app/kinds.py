"""The job kinds, and the types that follow from them. The service knows no kind by name."""

import functools
import operator
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Annotated, Any, Literal, cast

from pydantic import Field, create_model

from app.settings import get_settings
from blockfit.analyses.base import Analysis, Spec
from blockfit.schema import Schema

KINDS: dict[str, Analysis[Any, Any]] = resolve_name(get_settings().registry)
RESULT_FORMAT_VERSION = 1


class Provenance(Schema):
    """What is needed to get this result again."""

    seed: int
    versions: dict[str, str]
    network_hash: str | None
    """The content hash of the network, if there is just one."""
    network_hashes: dict[str, str]
    """The content hash of each network that the job builds on, by id."""
    seconds: dict[str, float]
    """Time by stage, in the attempt that succeeded."""


class Envelope(Schema):
    """What the service adds to every result."""

    format_version: int
    tables: list[str]
    """Each is at /v1/jobs/{id}/tables/{name}."""
    plots: list[str]
    provenance: Provenance


def spec_of(stored: dict[str, Any]) -> Spec:
    return KINDS[stored["kind"]].spec.model_validate(stored)


def any_spec() -> Any:
    return _one_of(kind.spec for kind in KINDS.values())


@functools.cache
def any_result() -> Any:
    return _one_of(
        create_model(
            f"{name.title().replace('_', '')}JobResult",
            __base__=(Envelope, kind.result),
            __doc__=kind.summary,
            __cls_kwargs__={"use_attribute_docstrings": False},  # it has no source, and the search for one is slow
            kind=(cast(Any, Literal)[name], ...),
        )
        for name, kind in KINDS.items()
    )


def _one_of(models: Iterable[Any]) -> Any:
    return Annotated[functools.reduce(operator.or_, models), Field(discriminator="kind")]
