"""Alembic migrations. They are applied at start."""
