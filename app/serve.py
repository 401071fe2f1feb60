"""The API in this process, alone or with a worker beside it."""

import gc
import os
import shlex
import socket
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing
from importlib import import_module
from pathlib import Path
from shutil import which

import httpx

from app.dashboard.sessions import invite
from app.errors import ConflictError
from app.keeper import Keeper
from app.processes import exit_on_signals
from app.sandbox import Budget, Sandbox
from app.settings import Settings
from app.store.accounts import install_first_token
from app.store.setup import prepare
from app.store.store import Store


def serve(store: Store, *, with_worker: bool) -> None:
    settings = store.settings
    gc.disable()  # until the start is over: imports make many objects and little garbage
    exit_on_signals()  # uvicorn handles them while it runs, and raises them again when it has stopped
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(settings))
        os.register_at_fork(after_in_child=listener.close)
        prepare(store)
        token = install_first_token(store)
        store.database.engine.dispose()
        _load_what_is_shared()
        keeper = stack.enter_context(closing(Keeper(settings))) if with_worker else None
        sandbox = stack.enter_context(closing(Sandbox(settings)))
        checks = stack.enter_context(closing(Sandbox(settings, Budget.of_check(settings))))
        tempfile.tempdir = str(store.files.tmp)  # uploads are spooled there, and the system's may be held in memory

        from app.api.server import Server  # the API's own imports, while the worker loads its kernels

        if keeper:
            keeper.watch()
            threading.Thread(target=_greet_when_ready, args=(settings, token), daemon=True).start()
        Server(store, sandbox, checks).run([listener])


def _load_what_is_shared() -> None:
    """What is loaded before the forks is held in memory once."""
    for module in ("app.broker", "app.dashboard.job_pages", "app.store.derived"):
        import_module(module)
    import_module("app.store.checking").spec_reader()
    import_module("blockfit.formula").parse("edges")
    import_module("blockfit.network.reading.hashing").load_kernel()  # for uploads; it brings numba's compiler too


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise ConflictError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Set BLOCKFIT_PORT to a free port."
        ) from None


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
