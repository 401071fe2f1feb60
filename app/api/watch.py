"""Waiting for jobs to change, with one query for all who wait."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import datetime
from typing import Any

from sqlalchemy import bindparam, select
from starlette.concurrency import run_in_threadpool

from app.store.database import OUTAGES
from app.store.models import UNFINISHED, Job
from app.store.store import Store

POLL_SECONDS = 0.1
_STATES = select(Job.id, Job.status, Job.updated_at).where(Job.id.in_(bindparam("ids", expanding=True)))


class Watcher:
    """Looks at once when a job on this machine ends, and otherwise ten times a second."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._waiting: dict[asyncio.Event, tuple[str, Callable[[Any], bool]]] = {}
        self._look = asyncio.Event()
        self.closed = False

    async def until_ended(self, job_id: str, seconds: float) -> None:
        await self._until(job_id, lambda job: job.status not in UNFINISHED, seconds)

    async def until_changed(self, job_id: str, updated_at: datetime, seconds: float) -> None:
        await self._until(job_id, lambda job: job.updated_at != updated_at, seconds)

    def close(self) -> None:
        """Let everyone go, so that the server can stop."""
        self.closed = True
        for woken in self._waiting:
            woken.set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if (listener := self._store.job_ended.listen()) is not None:
            asyncio.get_running_loop().add_reader(listener, self._answer_bell, listener)
        task = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            task.cancel()

    def _answer_bell(self, listener: int) -> None:
        self._store.job_ended.silence(listener)
        self._look.set()

    async def _until(self, job_id: str, has_happened: Callable[[Any], bool], seconds: float) -> None:
        if self.closed:
            return
        woken = asyncio.Event()
        if not self._waiting:
            self._look.set()
        self._waiting[woken] = job_id, has_happened
        try:
            await _wait(woken, seconds)
        finally:
            del self._waiting[woken]

    async def _watch(self) -> None:
        while True:
            await _wait(self._look, POLL_SECONDS if self._waiting else None)
            self._look.clear()
            if waiting := dict(self._waiting):
                with suppress(*OUTAGES):
                    jobs = await run_in_threadpool(self._states, {job_id for job_id, _ in waiting.values()})
                    for woken, (job_id, has_happened) in waiting.items():
                        if job_id not in jobs or has_happened(jobs[job_id]):
                            woken.set()

    def _states(self, ids: set[str]) -> dict[str, Any]:
        with self._store.database.engine.connect() as connection:
            return {job.id: job for job in connection.execute(_STATES, {"ids": list(ids)})}


async def _wait(event: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
