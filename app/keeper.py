"""Keeps a worker running beside the API."""

import logging
import threading
import time
from pkgutil import resolve_name

from app.processes import exit_on_signals, start_process, stop_process
from app.settings import Settings

log = logging.getLogger(__name__)


class Keeper:
    """A process that starts another worker whenever one dies. Make it while this process may be forked."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process = start_process(_keep_a_worker, settings)
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._replace_when_dead, daemon=True)

    def watch(self) -> None:
        """Call it after this process's last fork."""
        self._watcher.start()

    def close(self) -> None:
        self._closed.set()
        if self._watcher.is_alive():
            self._watcher.join()
        stop_process(self._process, self._settings.shutdown_seconds + 10)

    def _replace_when_dead(self) -> None:
        while not self._closed.wait(1):
            if not self._process.is_alive():
                log.warning("the worker's keeper has died", extra={"exit_code": self._process.exitcode})
                # Its worker stops by itself, and hands its jobs back.
                self._process = start_process(_keep_a_worker, self._settings, method="spawn")


def run_worker() -> None:
    """By name, as nothing here imports the worker."""
    resolve_name("worker.celery_app:run_worker")()


def _keep_a_worker(settings: Settings) -> None:
    """This is a process of its own, so that it can still be forked when a worker dies."""
    exit_on_signals()
    pause = 0.5
    while True:
        worker = start_process(run_worker)
        try:
            while worker.is_alive():
                time.sleep(0.1)
        finally:
            stop_process(worker, settings.shutdown_seconds + 5)
        cannot_start = (worker.exitcode or 0) > 0  # rather than was killed
        pause = min(2 * pause, 60) if cannot_start else 0.5
        time.sleep(pause)
