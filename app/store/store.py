"""The store as one object."""

import functools

from app.bell import Bell
from app.settings import Settings, get_settings
from app.store.database import Database
from app.store.files import Files


class Store:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings)
        self.files = Files(settings)
        self.job_ended = Bell(settings.data_dir / "jobs.bell")
        self.read = self.database.read
        self.write = self.database.write


@functools.cache
def store_of_sandbox() -> Store:
    """A sandbox opens its own, since connections cannot be passed to it."""
    return Store(get_settings())
