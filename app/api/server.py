"""Running the API."""

import socket

import uvicorn

from app.api.main import create_api
from app.api.watch import Watcher
from app.sandbox import Sandbox
from app.store.store import Store


class Server(uvicorn.Server):
    def __init__(self, store: Store, sandbox: Sandbox, checks: Sandbox) -> None:
        self._watcher = Watcher(store)
        config = uvicorn.Config(
            create_api(store, sandbox, checks, self._watcher),
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_keep_alive=65,
            timeout_graceful_shutdown=10,
        )
        super().__init__(config)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._watcher.close()
        await super().shutdown(sockets)
