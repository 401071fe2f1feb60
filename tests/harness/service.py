"""Starting and stopping the real service, on a free loopback port and in a data folder of its own.

with Service(slots=2) as service:    # any settings
    service.serve()                  # as `blockfit serve`; or start_api() and start_worker()
    network = service.client.upload(folder)
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
from billiard.util import set_pdeathsig

from tests.harness.client import Client

ROOT = Path(__file__).parents[2]
INHERITED = ("BLOCKFIT_CACHE_DIR", "BLOCKFIT_THREADS")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def end_with_caller():
    """Even a test run that is killed leaves no server behind."""
    if sys.platform == "linux":
        set_pdeathsig(signal.SIGTERM)


class Service:
    def __init__(self, program=(sys.executable, "-m", "app"), **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="blockfit-"))
        self.settings = {
            "data_dir": self.folder / "data",
            "port": free_port(),
            "token": secrets.token_hex(),
            **settings,
        }
        self.data_dir, self.token = Path(self.settings["data_dir"]), self.settings["token"]
        self.url = f"http://127.0.0.1:{self.settings['port']}"
        self.client = Client(self.url, self.token)
        self.log_file = self.folder / "log"
        self._program, self._started = program, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.client.close()
        shutil.rmtree(self.folder)

    def serve(self):
        """Start the API with its worker, and wait until it is ready. Kernels may have to be compiled first."""
        process = self.start("serve")
        self.wait_for("/readyz", process)
        return process

    def start_api(self):
        process = self.start("api")
        self.wait_for("/healthz", process)
        return process

    def start_worker(self, **settings):
        return self.start("worker", **settings)

    def start(self, *arguments, **settings):
        with self.log_file.open("ab") as log:
            process = psutil.Popen(
                [*self._program, *arguments],
                env=self.environment(**settings),
                cwd=ROOT,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=end_with_caller,
            )
        self._started.append(process)
        return process

    def command(self, *arguments, **settings):
        """Run a `blockfit` command to its end."""
        command = [*self._program, *map(str, arguments)]
        return subprocess.run(command, env=self.environment(**settings), cwd=ROOT, capture_output=True, text=True)

    def environment(self, **settings):
        kept = {name: value for name, value in os.environ.items() if name in INHERITED or "BLOCKFIT_" not in name}
        chosen = {**self.settings, **settings}
        return kept | {f"BLOCKFIT_{name.upper()}": str(value) for name, value in chosen.items() if value is not None}

    def wait_for(self, path, process, seconds=1200):
        deadline = time.monotonic() + seconds
        while process.poll() is None and time.monotonic() < deadline and "could not be compiled" not in self.log():
            with suppress(httpx.TransportError):
                if self.client.get(path).is_success:
                    return
            time.sleep(0.1)
        raise RuntimeError(f"The service did not start:\n{self.log()[-5000:]}")

    def processes(self):
        """All that is alive of what was started, orphans included."""
        sessions = {process.pid for process in self._started}
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.NoSuchProcess, ProcessLookupError):
                if os.getsid(process.pid) in sessions and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found

    def memory(self):
        """Of all its processes together, counting the pages that they share once."""
        total = 0
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total

    def kill(self):
        while alive := self.processes():
            for process in alive:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            time.sleep(0.02)
        for process in self._started:
            process.wait()
        self._started.clear()

    def log(self):
        return self.log_file.read_text()

    def logged(self, message, **fields):
        """The log's records with this message and these fields."""
        records = [json.loads(line) for line in self.log().split("\n")[:-1] if line.startswith('{"time"')]
        return [record for record in records if {"message": message, **fields}.items() <= record.items()]
