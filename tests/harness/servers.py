"""PostgreSQL, Redis and nginx from their system packages, each on a free loopback port and with data of its own."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
import redis

from tests.harness.client import eventually
from tests.harness.service import end_with_caller, free_port


def postgres_programs():
    """The folder of PostgreSQL's server programs, which Debian keeps off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


def are_installed():
    return bool(postgres_programs() and shutil.which("redis-server"))


def require(found, packages):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {packages}")


def certify(folder):
    """A certificate for 127.0.0.1 that is its own authority, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 2"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*request.split(), *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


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

    def answers(self):
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return False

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


class TlsRedis(Server):
    def __init__(self):
        super().__init__()
        self.certificate, self._key = certify(self.folder)

    def command(self):
        tls = ["--tls-cert-file", self.certificate, "--tls-key-file", self._key, "--tls-auth-clients", "no"]
        return ["redis-server", "--bind", "127.0.0.1", "--port", "0", "--tls-port", str(self.port), "--save", "", *tls]


class Nginx(Server):
    """With TLS. It reaches the service from 127.0.0.2, as a proxy on Docker's bridge does from another address."""

    crash_signal = signal.SIGTERM

    def __init__(self, locations):
        super().__init__()
        self.certificate, key = certify(self.folder)
        self.url = f"https://127.0.0.1:{self.port}"
        scratch = " ".join(f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (self.folder / "nginx.conf").write_text(f"""
            daemon off; master_process off; pid nginx.pid; events {{}}
            http {{
                access_log off; {scratch}
                server {{
                    listen 127.0.0.1:{self.port} ssl; ssl_certificate {self.certificate}; ssl_certificate_key {key};
                    proxy_bind 127.0.0.2;
                    {locations}
                }}
            }}""")

    @staticmethod
    def program():
        return shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")

    def command(self):
        return [self.program(), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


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

    def new_database(self, options=""):
        """The URL of an empty database."""
        name = f"db_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    @contextmanager
    def as_standby(self):
        """Read-only, until it is promoted at the end."""
        self.crash()
        (signal_file := self.folder / "data" / "standby.signal").touch()
        signal_file.chmod(0o666)
        self.start()
        try:
            yield
        finally:
            with psycopg.connect(self.url(), autocommit=True) as connection:
                connection.execute("SELECT pg_promote()")

    def command(self):
        return [postgres_programs() / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]

    def answers(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True
        return False
