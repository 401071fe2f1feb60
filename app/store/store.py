"""The store as one object."""

from app.bell import Bell
from app.settings import Settings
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
