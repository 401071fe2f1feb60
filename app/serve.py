"""The API in this process, alone or with a worker beside it."""

import os
import shlex
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from shutil import which
from subprocess import TimeoutExpired

import httpx

from app.dashboard.sessions import invite
from app.errors import ConflictError
from app.processes import kill_group, start_attached
from app.settings import Settings
from app.store.accounts import install_first_token
from app.store.setup import prepare
from app.store.store import Store


def serve(store: Store, *, with_worker: bool) -> None:
    # uvicorn handles these while it runs, and raises them again when it has stopped.
    for stop in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(stop, lambda *_: sys.exit())
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(store.settings))
        prepare(store)
        token = install_first_token(store)
        tempfile.tempdir = str(store.files.tmp)  # uploads are spooled there, and the system's may be held in memory
        if with_worker:
            stack.enter_context(_worker_beside(store.settings))
            threading.Thread(target=_greet_when_ready, args=(store.settings, token), daemon=True).start()

        from app.api.server import Server  # the slow import, while the worker makes its own

        Server(store).run([listener])


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise ConflictError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Set BLOCKFIT_PORT to a free port."
        ) from None


@contextmanager
def _worker_beside(settings: Settings) -> Iterator[None]:
    """Keep a worker running, and start another if it dies."""
    stopping = threading.Event()

    def keep_running() -> None:
        pause = 0.5
        while not stopping.is_set():
            worker = start_attached("worker", "--attached")
            while worker.poll() is None and not stopping.wait(0.25):
                pass
            worker.terminate()
            with suppress(TimeoutExpired):
                worker.wait(settings.shutdown_seconds + 5)
            kill_group(worker)
            pause = min(2 * pause, 60) if worker.returncode > 0 else 0.5  # it cannot start, rather than was killed
            stopping.wait(pause)

    keeper = threading.Thread(target=keep_running)
    keeper.start()
    try:
        yield
    finally:
        stopping.set()
        keeper.join()


def _greet_when_ready(settings: Settings, secret: str) -> None:
    print(f"Starting at {settings.url}, with its data in {settings.data_dir}", flush=True)
    with httpx.Client(base_url=settings.url, trust_env=False) as api:
        while not _is_ready(api):
            time.sleep(0.2)
    token = "$BLOCKFIT_TOKEN" if settings.token else f"$(cat {shlex.quote(str(settings.token_file))})"
    chosen = [name for name in ("BLOCKFIT_HOST", "BLOCKFIT_PORT", "BLOCKFIT_DATA_DIR") if os.environ.get(name)]
    example = " ".join([*(f"{name}={shlex.quote(os.environ[name])}" for name in chosen), _own_command(), "example"])
    print(
        f"\nBlockfit is ready at {settings.url} (the routes are at /docs). Ctrl-C stops it.\n\n"
        f"Open the dashboard (the link signs you in once, within an hour):\n"
        f"  {settings.url}/#sign-in={invite(secret)}\n\n"
        f"Fit the bundled example, from another terminal:\n  {example}\n\n"
        f'Call the API with your token:\n  curl -H "Authorization: Bearer {token}" {settings.url}/v1/fits\n',
        flush=True,
    )


def _is_ready(api: httpx.Client) -> bool:
    try:
        return api.get("/readyz").is_success
    except httpx.TransportError:
        return False


def _own_command() -> str:
    script = Path(sys.argv[0])
    if script.name != "blockfit":
        return f"{shlex.quote(sys.executable)} -m app"
    return "blockfit" if which("blockfit") == str(script) else shlex.quote(str(script.absolute()))
