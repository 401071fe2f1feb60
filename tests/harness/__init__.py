"""Real services for tests, benchmarks and CI."""

from tests.harness.client import Client, eventually
from tests.harness.service import Service

__all__ = ["Client", "Service", "eventually"]
