"""The store, as the commands open it. It is imported late, so that commands that only use HTTP start quickly."""

from typing import TYPE_CHECKING

from app.logs import start_logging
from app.settings import get_settings

if TYPE_CHECKING:
    from app.store.store import Store


def open_store() -> "Store":
    from app.store.store import Store

    start_logging(get_settings())
    return Store(get_settings())


def prepared_store() -> "Store":
    from app.store.setup import prepare

    prepare(store := open_store())
    return store
