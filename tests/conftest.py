"""Services that the tests share. A test that needs a blank slate makes a new user."""

import pytest

from app.cli.example import csv_files
from blockfit.example import example_network
from tests.harness import Service


@pytest.fixture(scope="session")
def service():
    """`blockfit serve` with its default settings."""
    with Service() as service:
        service.serve()
        yield service


@pytest.fixture
def user(service):
    with service.client.new_user() as client:
        yield client


@pytest.fixture
def pupils(user):
    """The id of the user's upload of the example network."""
    return user.upload(csv_files(example_network()))["id"]
