"""PostgreSQL and Redis from their system packages, each on a free loopback port and with data of its own."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.harness.client import eventually
from tests.harness.service import end_with_caller, free_port


def postgres_programs():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def are_installed():
    return bool(postgres_programs() and shutil.which("redis-server"))


class Server:
    crash_signal = signal.SIGKILL

    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="blockfit-server-")), free_port()
        self._options = {"cwd": self.folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self._process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        if self._process is None:
            self._process = subprocess.Popen(self.command(), preexec_fn=end_with_caller, **self._options)
            eventually(self.answers)

    def crash(self):
        if self._process is not None:
            self._process.send_signal(self.crash_signal)
            self._process.wait()
            self._process = None


class Redis(Server):
    """It keeps nothing on disk, so it restarts empty."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        return ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self):
        with suppress(redis.ConnectionError), redis.Redis.from_url(self.url) as client:
            return client.ping()
        return False


class Postgres(Server):
    crash_signal = signal.SIGQUIT  # no shutdown checkpoint: the next start recovers as after a crash

    def __init__(self):
        super().__init__()
        if os.geteuid() == 0:  # it refuses to run as root
            self._options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        initdb = [postgres_programs() / "initdb", "data", "--username=test", "--auth=trust", "--no-sync", "-E", "UTF8"]
        subprocess.run(initdb, check=True, **self._options)

    def url(self, database="postgres"):
        return f"postgresql://test@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The URL of an empty database."""
        name = f"db_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def command(self):
        return [postgres_programs() / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False
