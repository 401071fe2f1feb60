"""The Celery broker. A message says only that there is work: the database says which, so one may be lost or doubled."""

import logging
from urllib.parse import parse_qsl, urlencode

from celery import Celery

from app.settings import Settings

TASK = "blockfit.work"
QUEUE = "blockfit"

log = logging.getLogger(__name__)


class Broker:
    def __init__(self, settings: Settings) -> None:
        self.celery = Celery("blockfit", set_as_current=False)
        self.celery.conf.update(
            task_default_queue=QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
        )
        if settings.broker_url:
            timeouts = {"socket_timeout": 5, "socket_connect_timeout": 2, "socket_keepalive": True}
            self.celery.conf.update(
                broker_url=_verified(settings.broker_url.get_secret_value()),
                broker_transport_options=timeouts | settings.broker_options,
                worker_disable_prefetch=True,
            )
        else:
            self.celery.conf.update(
                broker_url="localhost",
                broker_transport="app.sqlite_transport:Transport",
                broker_transport_options={"file": str(settings.data_dir / "broker.db")},
            )
        # Unlike a consumer, a publisher does not wait for the broker to come back.
        self._publisher = self.celery.connection_for_write(transport_options={"max_retries": 0})
        self._publishers = self._publisher.Pool(4)

    def announce(self, queue: str = QUEUE) -> None:
        """Say that there is work. If the broker is down, a worker's sweeper says it again later."""
        try:
            with self._publishers.acquire(block=True, timeout=2) as connection:
                self.celery.send_task(TASK, queue=queue, connection=connection, ignore_result=True)
        except Exception as error:
            log.warning("could not publish", extra={"error": repr(error)})

    def answers(self) -> bool:
        try:
            with self._publisher.clone() as connection:
                connection.default_channel.queue_declare(QUEUE, auto_delete=False)
        except Exception as error:
            log.warning("the broker is out of reach", extra={"error": repr(error)})
            return False
        return True


def _verified(url: str) -> str:
    """Celery would accept any certificate from Redis. The URL's own `ssl_` options prevail."""
    if not url.lower().startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    given = dict(parse_qsl(query))
    verifies = given.get("ssl_cert_reqs", "").lower() not in ("none", "cert_none")
    return f"{address}?{urlencode({'ssl_cert_reqs': 'required', 'ssl_check_hostname': verifies} | given)}"
