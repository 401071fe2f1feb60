"""Run a worker on a store that has been prepared. With --attached it ends when its parent does."""

import sys

from app.processes import end_with_parent
from worker.celery_app import run_worker

if __name__ == "__main__":
    if "--attached" in sys.argv:
        end_with_parent()
    sys.exit(run_worker())
