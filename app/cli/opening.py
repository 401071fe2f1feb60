"""The store, as the commands open it."""

from app.logs import start_logging
from app.settings import get_settings
from app.store.setup import prepare
from app.store.store import Store


def open_store() -> Store:
    start_logging(get_settings())
    return Store(get_settings())


def prepared_store() -> Store:
    prepare(store := open_store())
    return store
