"""The tables. Times are UTC."""

import secrets
import time
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar, TypeVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    Double,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    true,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, declared_attr, mapped_column, relationship


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    """Ids sort by age, so they order lists and the queue."""
    return f"{prefix}{time.time_ns() // 1000:014x}{secrets.token_hex(4)}"


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELED = "canceled"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class Cause(StrEnum):
    """Why a job failed."""

    INPUT = "input"
    TIME_LIMIT = "time_limit"
    MEMORY = "memory"
    STORAGE = "storage"
    WORKER_LOST = "worker_lost"
    BUG = "bug"


class UtcTime(TypeDecorator[datetime]):
    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


class AnyText(TypeDecorator[str]):
    """PostgreSQL cannot even compare text that holds NUL. Names refuse it, so this only makes a look-up miss."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and value.replace("\0", "\ufffd")


class Row(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: AnyText,
        int: BigInteger,
        float: Double,
        datetime: UtcTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON(none_as_null=True),
    }


class Installation(Row):
    """One row, whose id the data folder holds too: it ties the two together."""

    __tablename__ = "installation"

    id: Mapped[str] = mapped_column(primary_key=True)


class User(Row):
    __tablename__ = "users"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(unique=True)
    admin: Mapped[bool]
    stored_bytes: Mapped[int] = mapped_column(default=0)
    served_at: Mapped[datetime] = mapped_column(default=datetime.fromtimestamp(0, UTC))  # their last job's start
    created_at: Mapped[datetime] = mapped_column(default=now)


class Token(Row):
    __tablename__ = "tokens"

    id: Mapped[str] = mapped_column(primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), index=True)
    digest: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    read_only: Mapped[bool]
    from_start: Mapped[bool] = mapped_column(default=False)  # the one in the token file or BLOCKFIT_TOKEN
    created_at: Mapped[datetime] = mapped_column(default=now)
    revoked_at: Mapped[datetime | None]

    user: Mapped[User] = relationship(lazy="joined", innerjoin=True)


class Owned(Row):
    """What a user has: private, unless shared with the lab. Its files count towards the owner's storage."""

    __abstract__ = True
    noun: ClassVar[str]

    id: Mapped[str] = mapped_column(primary_key=True)
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"))
    shared: Mapped[bool] = mapped_column(default=False)
    size_bytes: Mapped[int] = mapped_column(default=0)
    created_at: Mapped[datetime] = mapped_column(default=now)

    @declared_attr
    def owner(cls) -> Mapped[User]:  # noqa: N805
        return relationship(User, lazy="joined", innerjoin=True)


class StoredData(Owned):
    """A network, or a survey, which is a network seen in aggregate. They share a table and a folder."""

    __tablename__ = "networks"
    __table_args__ = (Index(None, "owner_id", "kind", "id"), Index(None, "shared", "kind", "id"))
    __mapper_args__ = {"polymorphic_on": "kind"}  # noqa: RUF012
    noun = "network or survey"

    kind: Mapped[str]
    name: Mapped[str]
    content_hash: Mapped[str]
    description: Mapped[dict[str, Any]]  # its size, attributes and import report


class StoredNetwork(StoredData):
    __mapper_args__ = {"polymorphic_identity": "network"}  # noqa: RUF012
    noun = "network"


class StoredSurvey(StoredData):
    __mapper_args__ = {"polymorphic_identity": "survey"}  # noqa: RUF012
    noun = "survey"


DataT = TypeVar("DataT", bound=StoredData)


class Job(Owned):
    __tablename__ = "jobs"
    __table_args__ = (
        *(Index(None, "owner_id", column, "id") for column in ("status", "kind", "is_fit", "updated_at")),
        Index(None, "owner_id", "id"),
        Index(None, "shared", "id"),
        Index(None, "status", "owner_id", "id"),
        Index(None, "owner_id", "idempotency_key", unique=True),
    )
    noun = "job"

    kind: Mapped[str]
    spec: Mapped[dict[str, Any]]
    omitted: Mapped[list[str] | None]  # the fields that only its `LongSpec` has
    checked: Mapped[bool] = mapped_column(server_default=true())  # if not, that is left to the worker
    is_fit: Mapped[bool] = mapped_column(default=False)  # set when a fit succeeds
    fit_id: Mapped[str | None] = mapped_column(index=True)  # the fit that this is a diagnostic of
    idempotency_key: Mapped[str | None]
    quick: Mapped[bool]
    time_limit: Mapped[float]
    status: Mapped[str] = mapped_column(default=Status.QUEUED)
    attempt_id: Mapped[str | None]  # the only attempt that may end the job; it names the folder of the tables
    attempts: Mapped[int] = mapped_column(default=0)
    helpers_lost: Mapped[int] = mapped_column(default=0)
    progress: Mapped[dict[str, Any] | None]
    error: Mapped[dict[str, Any] | None]
    deadline: Mapped[datetime | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    updated_at: Mapped[datetime] = mapped_column(default=now, onupdate=now)


class JobInput(Row):
    """A network or job that a job builds on, however indirectly."""

    __tablename__ = "job_inputs"

    input_id: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True, index=True)


class LongSpec(Row):
    __tablename__ = "specs"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    body: Mapped[str]


class StoredResult(Row):
    __tablename__ = "results"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    body: Mapped[str]  # the JSON that the API sends


class Worker(Row):
    """A Celery worker. It holds the lease on its attempts for as long as it keeps changing `seen_at`."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    slots: Mapped[int]  # for long jobs; there is one more process, kept for quick ones
    warmed_up: Mapped[int] = mapped_column(default=0)  # how many processes have loaded their kernels
    stopping: Mapped[bool] = mapped_column(default=False)
    seen_at: Mapped[datetime]


class Attempt(Row):
    """A process at work on a job. The row lasts until the process lets go, even if the job has been deleted."""

    __tablename__ = "attempts"

    id: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str]
    worker_id: Mapped[str] = mapped_column(ForeignKey("workers.id"))
    pid: Mapped[int]
    helper: Mapped[bool]  # it computes pieces for the attempt that leads the job
    quick: Mapped[bool]
    retry: Mapped[bool]  # an earlier attempt was lost
    resumes: Mapped[bool]  # another attempt may have left checkpoints and pieces
    started_at: Mapped[datetime] = mapped_column(default=now)


class Piece(Row):
    """A part of a long job that any worker may compute. It is free while it is neither done nor held."""

    __tablename__ = "pieces"

    job_id: Mapped[str] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    attempt_id: Mapped[str | None] = mapped_column(ForeignKey("attempts.id", ondelete="SET NULL"), index=True)
    done: Mapped[bool] = mapped_column(default=False)
