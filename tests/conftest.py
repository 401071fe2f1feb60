"""Services that the tests share. A test that needs a blank slate makes a new user."""

import pytest

from app.cli.example import csv_files
from blockfit.example import example_network
from tests.harness import Service, servers


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if (mark := item.get_closest_marker("suite_on")) and item.callspec.params["deployment"] != mark.args[0]:
            item.add_marker(pytest.mark.validation)
        # Tests of one service run in one process, so that it is started once.
        shared = next((name for name in ("standing_lab", "service") if name in item.fixturenames), item.path.stem)
        item.add_marker(pytest.mark.xdist_group(shared))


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
        unshare(client)


def unshare(client):
    """What is shared with the lab would be in the lists of every later test."""
    for collection in ("networks", "surveys", "jobs"):
        for item in client.get(f"/v1/{collection}", params={"limit": 500}).json().get("items", []):
            if item["shared"]:
                client.patch(f"/v1/{collection}/{item['id']}", json={"shared": False})


@pytest.fixture
def other(service):
    with service.client.new_user() as client:
        yield client


@pytest.fixture
def pupils(user):
    """The id of the user's upload of the example network."""
    return user.upload(csv_files(example_network()))["id"]


@pytest.fixture(scope="session")
def postgres():
    servers.require(servers.are_installed(), "the packages postgresql and redis-server")
    with servers.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis(postgres):
    with servers.Redis() as server:
        yield server


@pytest.fixture(scope="session", params=["embedded", "postgresql"])
def deployment(request):
    """The servers of each of the two deployments."""
    names = () if request.param == "embedded" else ("postgres", "redis")
    return {name: request.getfixturevalue(name) for name in names}
