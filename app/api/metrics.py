"""Prometheus metrics. Those of jobs and workers come from the database, so they cover every machine."""

import shutil
from collections.abc import Iterator
from datetime import timedelta

from prometheus_client import REGISTRY, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select

from app.store.models import Attempt, Job, Status, User, Worker, now
from app.store.store import Store

REQUEST_SECONDS = Histogram("blockfit_request_seconds", "Time to answer a request", ["method", "route", "status"])


class _StoreMetrics:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        alive = Worker.seen_at > now() - timedelta(seconds=self._store.settings.lease_seconds)
        with self._store.read() as session:
            counts = dict(session.execute(select(Job.status, func.count()).group_by(Job.status)).tuples().all())
            oldest = session.scalar(select(func.min(Job.created_at)).filter_by(status=Status.QUEUED))
            workers = session.scalar(select(func.count()).where(alive, ~Worker.stopping))
            busy = session.scalar(select(func.count(Attempt.id)))
            stored = session.scalar(select(func.sum(User.stored_bytes)))
        jobs = GaugeMetricFamily("blockfit_jobs", "Stored jobs", labels=["status"])
        for status in Status:
            jobs.add_metric([status], counts.get(status, 0))
        yield jobs
        for name, meaning, value in (
            ("queue_age_seconds", "Age of the oldest queued job", oldest and (now() - oldest).total_seconds()),
            ("workers", "Workers that are alive", workers),
            ("busy_processes", "Worker processes at work on a job", busy),
            ("stored_bytes", "Networks, results and tables of all users", stored),
            ("free_disk_bytes", "Room left in the data folder", shutil.disk_usage(self._store.files.root).free),
        ):
            yield GaugeMetricFamily(f"blockfit_{name}", meaning, float(value or 0))


def exposition(store: Store) -> bytes:
    return generate_latest(REGISTRY) + generate_latest(_StoreMetrics(store))
