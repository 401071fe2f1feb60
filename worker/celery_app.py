"""The Celery worker. Its main process loads the kernels and supervises; the children of its pool run the jobs."""

import functools
import gc
import multiprocessing
import os
import sys
import tempfile
import warnings
from typing import Any

import billiard
from celery import signals
from celery.exceptions import SecurityWarning
from kombu import Queue

from app.broker import QUEUE, TASK, Broker
from app.logs import start_logging
from app.processes import START_METHOD, yield_to_api
from app.settings import get_settings
from app.store.models import new_id
from app.store.store import Store
from worker.kernels import load_kernels
from worker.slot import Slot
from worker.supervisor import Supervisor

WORKER_ID = "BLOCKFIT_WORKER_ID"  # how the children learn whose they are

settings = get_settings()
broker = Broker(settings)
celery = broker.celery
celery.conf.update(
    imports=[__name__],
    worker_pool_start_method=START_METHOD,
    worker_proc_alive_timeout=1800,  # a child says that it is up when it has its kernels and has reached the database
    worker_max_memory_per_child=600_000,  # in kB: one that has held more is replaced, to give the memory back
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)


@signals.setup_logging.connect
def _log_as_json(**_: Any) -> None:
    start_logging(settings)
    billiard.get_logger().propagate = True
    billiard.get_logger().addFilter(lambda record: "exceeding memory limit" not in str(record.msg))  # it is routine


@signals.worker_process_init.connect
def _start_child(**_: Any) -> None:
    yield_to_api()
    load_kernels()  # a fork has them already
    _this_slot().report_ready()


@celery.task(name=TASK)
def work() -> None:
    _this_slot().work()


@functools.cache
def _this_slot() -> Slot:
    return Slot(Store(settings), Broker(settings), os.environ[WORKER_ID])


def run_worker() -> None:
    """On a store that has been prepared."""
    start_logging(settings)
    warnings.simplefilter("ignore", SecurityWarning)  # about root, with a remedy that only Celery's own command has
    # The pool's shared memory is in files without names, but it would make a folder for them that a kill leaves behind.
    multiprocessing.current_process()._config["tempdir"] = tempfile.gettempdir()  # type: ignore[attr-defined]
    load_kernels()
    worker_id = os.environ[WORKER_ID] = new_id("w")
    # The second queue is this worker's own: its sweeper uses it when it sees work that this worker could take.
    celery.conf.task_queues = [Queue(QUEUE), Queue(worker_id, routing_key=worker_id, auto_delete=True)]
    supervisor = Supervisor(Store(settings), broker, worker_id)
    signals.worker_shutting_down.connect(lambda **_: supervisor.wind_down(), weak=False)
    worker = celery.Worker(
        hostname=worker_id,
        concurrency=settings.slots + 1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    gc.freeze()  # or the children would copy the pages of every object that they collect
    with supervisor:
        worker.start()
    sys.exit(worker.exitcode)
