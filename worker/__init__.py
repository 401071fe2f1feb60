"""The Celery worker: it claims a job, runs its analysis and saves the result."""
