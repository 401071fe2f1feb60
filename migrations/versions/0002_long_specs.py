"""Long specs move to a table of their own, every spec counts as storage, and a job may await its check."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

LONGEST_FIELD = 16_000


def upgrade() -> None:
    op.add_column("jobs", sa.Column("checked", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.add_column("jobs", sa.Column("omitted", sa.JSON(none_as_null=True), nullable=True))
    specs = op.create_table(
        "specs",
        sa.Column("job_id", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_specs_job_id", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("job_id", name="pk_specs"),
    )
    size = "length(CAST(spec AS text))"
    op.execute(f"UPDATE jobs SET size_bytes = size_bytes + {size}")
    op.execute(
        "UPDATE users SET stored_bytes = stored_bytes + "
        f"(SELECT coalesce(sum({size}), 0) FROM jobs WHERE owner_id = users.id)"
    )

    database = op.get_bind()
    jobs = sa.table("jobs", sa.column("id"), sa.column("spec", sa.JSON), sa.column("omitted", sa.JSON))
    for job_id in database.scalars(sa.text(f"SELECT id FROM jobs WHERE {size} > {LONGEST_FIELD}")).all():
        spec = database.scalars(sa.select(jobs.c.spec).where(jobs.c.id == job_id)).one()
        if omitted := [name for name, value in spec.items() if len(json.dumps(value)) > LONGEST_FIELD]:
            short = {name: value for name, value in spec.items() if name not in omitted}
            database.execute(specs.insert().values(job_id=job_id, body=json.dumps(spec)))
            database.execute(jobs.update().where(jobs.c.id == job_id).values(spec=short, omitted=omitted))
