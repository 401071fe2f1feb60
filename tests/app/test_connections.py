"""What the URLs of the database and the broker ask for."""

import psycopg
import pytest

from app.broker import Broker
from app.settings import Settings
from tests.harness import Service
from tests.harness.lab import DRILLS
from tests.harness.servers import TlsRedis


@pytest.fixture(scope="module")
def tls_redis(redis):
    with TlsRedis() as server:
        yield server


def test_redis_must_have_a_trusted_certificate_for_its_own_name(tls_redis, monkeypatch):
    def answers(host, query=""):
        return Broker(Settings(broker_url=f"rediss://{host}:{tls_redis.port}/0{query}")).answers()

    trusted = f"?ssl_ca_certs={tls_redis.certificate}"
    assert answers("127.0.0.1", trusted)
    assert not answers("127.0.0.1")
    assert not answers("localhost", trusted)
    assert answers("localhost", "?ssl_cert_reqs=none")
    monkeypatch.setenv("SSL_CERT_FILE", str(tls_redis.certificate))
    assert answers("127.0.0.1")


def test_a_job_runs_over_tls_in_a_schema_of_a_sql_ascii_database(postgres, tls_redis):
    url = postgres.new_database("ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    settings = {
        "database_url": f"{url}?options=-csearch_path%3Dlab",
        "broker_url": f"rediss://127.0.0.1:{tls_redis.port}/0?ssl_ca_certs={tls_redis.certificate}",
    }
    with psycopg.connect(url, autocommit=True, client_encoding="utf8") as database:
        database.execute("CREATE SCHEMA lab")
        with Service(registry=DRILLS, **settings) as service:
            service.serve()
            network = service.client.upload(name="東京 Zoë")["id"]
            job, _ = service.client.run("drill", network_id=network, label="東京")
            assert service.client.json(f"/v1/networks/{network}")["name"] == "東京 Zoë"
            assert service.client.job(job)["spec"]["label"] == "東京"
            assert service.command("backup", service.folder / "lab.tar").returncode == 0
        assert database.execute("SELECT schemaname FROM pg_tables WHERE tablename = 'jobs'").fetchall() == [("lab",)]


def test_a_search_path_that_hides_the_tables_is_named(postgres):
    with Service(database_url=(url := postgres.new_database())) as service, psycopg.connect(url) as database:
        database.execute("CREATE SCHEMA lab")
        database.commit()
        assert service.command("migrate").returncode == 0
        assert "schema 'public'" in service.command("migrate", database_url=f"{url}?options=-csearch_path%3Dlab").stderr


def test_a_character_that_the_database_lacks_is_named(postgres):
    with Service(database_url=postgres.new_database("ENCODING LATIN1 LOCALE 'C' TEMPLATE template0")) as service:
        service.start_api()
        refused = service.client.patch(f"/v1/networks/{service.client.upload(name='Zoë')['id']}", json={"name": "東京"})
        assert (refused.status_code, "encoding" in refused.text) == (422, True)
