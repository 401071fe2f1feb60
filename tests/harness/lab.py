"""An API and workers in processes of their own, which a test may kill."""

import os
import signal
from contextlib import contextmanager, suppress

import psutil
from sqlalchemy import select

from app.settings import Settings
from app.store.models import Attempt, Worker
from app.store.store import Store
from tests.harness.client import eventually
from tests.harness.service import Service

DRILLS = "tests.harness.drills:ANALYSES"
HASTY = {"lease_seconds": 2.5, "checkpoint_seconds": 0.2, "share_after_seconds": 0.3, "shutdown_seconds": 0.5}


class Lab(Service):
    def __init__(self, postgres=None, redis=None, *, drills=True, **settings):
        """With `drills` it has that registry, and leases and other waits that are short."""
        if drills:
            settings = {"registry": DRILLS, "threads": 2, **HASTY, **settings}
        if postgres:
            servers = {"database_url": postgres.new_database(), "broker_url": redis.url}
            settings |= {**servers, "broker_options": '{"visibility_timeout": 1}'}
        super().__init__(**settings)
        self.postgres, self.redis = postgres, redis
        self.store = Store(Settings(**{name: self.settings.get(name) for name in ("data_dir", "database_url")}))
        self.api, self.workers = None, []

    def __exit__(self, *error):
        self.store.database.engine.dispose()
        super().__exit__(*error)

    def revive(self, workers=1):
        """Start whatever is down, and stop the workers beyond this number."""
        for server in filter(None, (self.postgres, self.redis)):
            server.start()
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        for extra in self.workers[workers:]:
            self.kill_worker(extra)
        self.workers = self.workers[:workers] + [self.start_worker() for _ in range(workers - len(self.workers))]
        if self.api is None or self.api.poll() is not None:
            self.api = self.start_api()

    def kill_worker(self, worker):
        with suppress(ProcessLookupError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()

    @contextmanager
    def frozen(self, worker):
        """As a machine that is cut off. It is stopped between transactions, so that it does not hold up the others."""
        with self.store.write():
            os.killpg(worker.pid, signal.SIGSTOP)
        try:
            yield
        finally:
            os.killpg(worker.pid, signal.SIGCONT)

    def rows(self, table, **where):
        with self.store.read() as session:
            return session.scalars(select(table).filter_by(**where)).all()

    def process_on(self, job_id, *, helper=False):
        """The pool's child that works on a job, once there is one."""
        return psutil.Process(eventually(lambda: self.rows(Attempt, job_id=job_id, helper=helper))[0].pid)

    def worker_on(self, job_id, *, helper=False):
        parent = self.process_on(job_id, helper=helper).ppid()
        return next(worker for worker in self.workers if worker.pid == parent)

    def wait_for_workers(self, count):
        """Until this many are warm, and are seen to renew their leases."""
        before = {worker.id: worker.seen_at for worker in self.rows(Worker)}

        def enough():
            warm = [worker for worker in self.rows(Worker) if worker.warmed_up > worker.slots]
            return sum(worker.seen_at != before.get(worker.id) for worker in warm) >= count

        eventually(enough)

    def times_saved(self, job_id):
        return len(self.logged("attempt ended", job=job_id, status="succeeded"))
