"""Every setting. Each is read from the environment variable BLOCKFIT_<NAME>."""

import functools
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import psutil
from platformdirs import user_data_path
from pydantic import AfterValidator, ByteSize, Field, PositiveFloat, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


def _most_of_memory() -> ByteSize:
    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        total = min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return ByteSize(total * 4 // 5)


class Settings(BaseSettings):
    """docs/deployment.md describes each of these."""

    model_config = SettingsConfigDict(env_prefix="BLOCKFIT_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())] = user_data_path("blockfit")
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    broker_options: dict[str, Any] = {}
    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=1, le=65535)
    token: SecretStr | None = None
    cors_origins: list[str] = []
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

    @property
    def url(self) -> str:
        """Where a client on this machine finds the API."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def token_file(self) -> Path:
        return self.data_dir / "token"


@functools.cache
def get_settings() -> Settings:
    return Settings()
