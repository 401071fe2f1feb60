"""Every setting. Each is read from the environment variable BLOCKFIT_<NAME>."""

import functools
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import psutil
from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr

from blockfit.local_service import LocalService


def _most_of_memory() -> ByteSize:
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return ByteSize(total * 4 // 5)


class Settings(LocalService):
    """docs/deployment.md describes each of these."""

    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    broker_options: dict[str, Any] = Field(default_factory=dict)
    cors_origins: list[str] = Field(default_factory=list)
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    registry: str = "blockfit.analyses.registry:ANALYSES"

    slots: PositiveInt = 1
    quick_seconds: PositiveFloat = 5
    lease_seconds: PositiveFloat = 20
    checkpoint_seconds: PositiveFloat = 30
    share_after_seconds: PositiveFloat = 3
    shutdown_seconds: PositiveFloat = 3
    max_attempts: PositiveInt = 3

    max_upload_bytes: ByteSize = ByteSize(2 * 10**9)
    max_unpacked_bytes: ByteSize = ByteSize(4 * 10**9)
    max_upload_seconds: PositiveFloat = 600
    max_json_bytes: ByteSize = ByteSize(16 * 10**6)
    max_nodes: PositiveInt = 20_000_000
    max_ties: PositiveInt = 200_000_000
    max_formula_length: PositiveInt = 10_000
    max_formula_depth: PositiveInt = 20
    max_draws: PositiveInt = 1_000_000
    max_check_bytes: ByteSize = ByteSize(500 * 10**6)
    max_check_seconds: PositiveFloat = 10
    max_job_memory_bytes: ByteSize = Field(default_factory=_most_of_memory)
    max_job_seconds: PositiveFloat = 48 * 3600
    max_queued_jobs: PositiveInt = 2_000
    max_storage_bytes: ByteSize = ByteSize(100 * 10**9)
    max_requests_per_minute: PositiveInt = 30_000
    min_free_bytes: ByteSize = ByteSize(100 * 10**6)


@functools.cache
def get_settings() -> Settings:
    return Settings()
