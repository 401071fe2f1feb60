"""A job's spec reaches the sandbox as it came, since even reading one can take seconds and gigabytes."""

from collections import defaultdict
from typing import Annotated, Any

from anyio import CapacityLimiter, to_thread
from fastapi import Body
from pydantic import PlainValidator

from app.api.conventions import RawJson
from app.errors import MalformedError
from app.faults import NOT_AN_OBJECT
from app.kinds import KINDS, any_spec
from app.sandbox import Sandbox
from app.store.accounts import Caller
from app.store.checking import Checked, check

AT_ONCE, AT_ONCE_FOR_A_USER = 4, 2
EXAMPLES: dict[str, Any] = {
    f"{name} {number}": {"description": kind.summary, "value": {"kind": name, **example}}
    for name, kind in KINDS.items()
    for number, example in enumerate(kind.examples, 1)
}


def _as_it_came(body: object) -> bytes:
    if not isinstance(body, RawJson):
        raise MalformedError(NOT_AN_OBJECT)
    return body.content


def _documented_as(schema: Any) -> Any:
    return Annotated[bytes, PlainValidator(_as_it_came, json_schema_input_type=schema), Body(openapi_examples=EXAMPLES)]


SpecBody, DraftBody = _documented_as(any_spec()), _documented_as(dict[str, Any])


class Checker:
    """One user's slow checks leave places for the others."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox, self._places = sandbox, CapacityLimiter(AT_ONCE)
        self._places_of: dict[str, CapacityLimiter] = defaultdict(lambda: CapacityLimiter(AT_ONCE_FOR_A_USER))

    async def check(self, caller: Caller, body: bytes, idempotency_key: str | None = None) -> Checked:
        async with self._places_of[caller.id]:
            return await to_thread.run_sync(check, self._sandbox, caller, body, idempotency_key, limiter=self._places)
