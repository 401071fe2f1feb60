"""The Celery worker. Its main process stays light and supervises; the children of its pool run the jobs."""

import os
import warnings
from typing import Any

import billiard
from celery import signals
from celery.apps.worker import Worker
from celery.exceptions import SecurityWarning
from kombu import Queue

from app.broker import QUEUE, TASK, Broker
from app.logs import start_logging
from app.processes import yield_to_api
from app.settings import get_settings
from app.store.models import new_id
from app.store.store import Store
from worker.compiling import compile_kernels
from worker.supervisor import Supervisor

WORKER_ID = "BLOCKFIT_WORKER_ID"  # how the children learn whose they are

settings = get_settings()
broker = Broker(settings)
celery = broker.celery
celery.conf.update(
    imports=[__name__],
    worker_pool_start_method="spawn",  # the threads of Polars and BLAS do not survive a fork
    worker_proc_alive_timeout=1800,  # a child loads its kernels before it says that it is up
    worker_prefetch_multiplier=1,
    worker_enable_prefetch_count_reduction=False,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)


@signals.setup_logging.connect
def _log_as_json(**_: Any) -> None:
    start_logging(settings)
    billiard.get_logger().propagate = True


@signals.worker_process_init.connect
def _start_child(**_: Any) -> None:
    yield_to_api()
    from worker.slot import this_slot

    this_slot(broker, os.environ[WORKER_ID]).warm_up()


@celery.task(name=TASK)
def work() -> None:
    from worker.slot import this_slot

    this_slot(broker, os.environ[WORKER_ID]).work()


def run_worker() -> int:
    start_logging(settings)
    warnings.simplefilter("ignore", SecurityWarning)  # about root, with a remedy that only Celery's own command has
    compile_kernels()
    worker_id = os.environ[WORKER_ID] = new_id("w")
    # The second queue is this worker's own: its sweeper uses it when it sees work that this worker could take.
    celery.conf.task_queues = [Queue(QUEUE), Queue(worker_id, routing_key=worker_id, auto_delete=True)]
    supervisor = Supervisor(Store(settings), broker, worker_id)
    signals.worker_shutting_down.connect(lambda **_: supervisor.wind_down(), weak=False)
    worker = Worker(
        app=celery,
        hostname=worker_id,
        concurrency=settings.slots + 1,
        quiet=True,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    with supervisor:
        worker.start()
    return worker.exitcode or 0
