"""Starting, stopping, migrating, watching, backing up and running out of disk."""

import os
import shlex
import signal
import stat
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from prometheus_client.parser import text_string_to_metric_families

from app.cli.example import csv_files
from app.errors import ConflictError, UnauthorizedError
from app.settings import Settings
from app.store.accounts import authenticate, install_first_token
from app.store.models import Row
from app.store.setup import prepare
from app.store.store import Store
from blockfit.example import example_network
from tests.harness import Client, Service, eventually
from tests.harness.lab import DRILLS, Lab
from tests.harness.service import ROOT


def new_store(folder, **settings):
    prepare(store := Store(Settings(data_dir=folder, **settings)))
    return store


def test_the_migrations_build_the_models(deployment, tmp_path):
    url = deployment["postgres"].new_database() if deployment else None
    with new_store(tmp_path, database_url=url).database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Row.metadata) == []


def test_a_data_folder_is_used_with_its_own_database_alone(tmp_path):
    new_store(tmp_path / "one")
    (tmp_path / "one" / "networks" / "n1").mkdir()
    with pytest.raises(ConflictError, match="does not belong"):
        new_store(tmp_path / "two", database_url=f"sqlite:///{tmp_path}/one/blockfit.db")
    with pytest.raises(ConflictError, match="does not belong"):
        new_store(tmp_path / "one", database_url=f"sqlite:///{tmp_path}/empty.db")


def test_a_new_first_token_replaces_the_old(tmp_path):
    for token in ("old", "new", "new"):
        install_first_token(store := new_store(tmp_path, token=token))
    assert authenticate(store, "new").admin
    with pytest.raises(UnauthorizedError):
        authenticate(store, "old")


def test_the_first_start_shows_a_command_whose_fit_survives_a_restart():
    with Service(token=None) as service:
        api = service.serve()
        eventually(lambda: "curl" in service.log())
        token_file = service.data_dir / "token"
        assert stat.S_IMODE(token_file.stat().st_mode) == 0o600
        assert token_file.read_text().strip() not in service.log()
        command = next(line for line in service.log().splitlines() if line.endswith(" example"))
        printed = subprocess.run(["env", *shlex.split(command)], cwd=ROOT, capture_output=True, text=True, check=True)
        assert all(words in printed.stdout for words in ("Within", "Between", "Std. error", "edges"))
        client = Client(service.url, token_file.read_text().strip())
        (fit,) = client.json("/v1/fits")["items"]
        assert "free port" in service.command("serve").stderr

        os.killpg(api.pid, signal.SIGINT)
        assert api.wait(timeout=60) == 0
        eventually(lambda: not service.processes(), seconds=5)
        assert "Traceback" not in service.log()
        service.start_api()
        assert client.json("/v1/fits")["items"] == [fit]


def test_serve_replaces_a_dead_worker_or_keeper_and_leaves_none_behind_when_killed():
    with Service(registry=DRILLS) as service:
        api = service.serve()
        psutil.Process(service.client.run("drill", pieces=1)[1]["computed_by"][0]).parent().kill()
        assert service.client.ended(service.client.submit("drill"))["status"] == "succeeded"
        worker = psutil.Process(service.client.run("drill", pieces=1)[1]["computed_by"][0]).parent()
        worker.parent().kill()
        eventually(lambda: worker not in service.processes())
        assert service.client.ended(service.client.submit("drill"))["status"] == "succeeded"
        api.kill()
        eventually(lambda: not service.processes())


def test_metrics_count_requests_and_jobs(service, user, pupils):
    def samples():
        families = text_string_to_metric_families(user.get("/metrics").text)
        return {
            (each.name, *sorted(each.labels.values())): each.value for family in families for each in family.samples
        }

    before = samples()
    user.run("statistics", network_id=pupils, formula="edges")
    after = samples()
    assert after["blockfit_jobs", "succeeded"] == before["blockfit_jobs", "succeeded"] + 1
    assert after["blockfit_request_seconds_count", "/v1/jobs/{job_id}/result", "200", "GET"] >= 1
    assert after["blockfit_workers",] == 1


def test_the_main_job_on_postgresql_and_redis_is_backed_up_and_restored_across_databases(service, postgres, redis):
    spec = {"kind": "hergm", "formula": 'edges + nodematch("gender") + triangle', "n_blocks": 12, "method": "mple"}
    files = csv_files(example_network())
    _, embedded = service.client.run(**spec, network_id=service.client.upload(files)["id"])
    with Lab(postgres, redis) as source, Lab() as between, Lab(postgres, redis) as target:
        source.revive()
        user = source.client.new_user()
        network = user.upload(files)
        fit, result = user.run(**spec, network_id=network["id"])
        assert (result["within"], result["between"]) == (embedded["within"], embedded["between"])
        blocks, gate = user.table(fit, "blocks"), source.folder / "gate"
        source.process_on(running := user.submit("drill", until=str(gate)))
        assert source.logged("request", route="/v1/jobs", status=202, user=user.name, level="info")

        for origin, destination in ((source, between), (between, target)):
            archive = origin.folder / "backup.tar"
            assert origin.command("backup", archive).returncode == 0
            origin.kill()
            assert destination.command("restore", archive).stderr == ""
        assert "empty database" in target.command("restore", archive).stderr

        gate.touch()
        target.revive()
        restored = Client(target.url, user.token)
        assert restored.json(f"/v1/networks/{network['id']}") == network
        assert (restored.result(fit), restored.table(fit, "blocks")) == (result, blocks)
        assert restored.ended(running)["status"] == "succeeded"


@contextmanager
def small_disk(folder):
    """A 20 MB file system that only commands run with the first answer see. The second is our own way in."""
    script = f"mount -t tmpfs -o size=20m tmpfs {shlex.quote(str(folder))} && echo mounted && read _"
    try:
        holder = subprocess.Popen(
            ["unshare", "-Urm", "sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
    except FileNotFoundError:
        pytest.skip("needs unshare, to make a small file system")
    with holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces, to make a small file system")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials", "--wd"]
        yield enter, Path(f"/proc/{holder.pid}/root{folder}")


def fill(file):
    with pytest.raises(OSError, match="No space"), file.open("wb", buffering=0) as filler:  # noqa: PT012
        for _ in range(10_000):
            filler.write(bytes(4096))


def test_a_full_disk_is_named_and_loses_nothing(deployment, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    with (
        small_disk(disk) as (enter, inside),
        Lab(**deployment, program=[*enter, sys.executable, "-m", "app"], data_dir=disk, min_free_bytes="2MB") as lab,
    ):
        lab.revive()
        client, gate = lab.client, tmp_path / "gate"
        kept, result = client.run("drill")
        too_big = client.ended(client.submit("drill", rows=3_000_000))
        assert (too_big["error"]["cause"], "disk is full" in too_big["error"]["detail"]) == ("storage", True)
        assert list((inside / "tmp").iterdir()) == []

        running = client.submit("drill", until=str(gate))
        eventually(lambda: client.job(running)["status"] == "running")
        fill(inside / "filler")
        refused = client.post("/v1/networks", files=csv_files(example_network()), data={"directed": "false"})
        assert (refused.status_code, "disk is full" in refused.text) == (507, True)
        submitted = client.post("/v1/jobs", json={"kind": "drill"})
        assert submitted.status_code in (202, 507)
        assert client.result(kept) == result
        (inside / "filler").unlink()
        gate.touch()
        assert client.ended(running)["status"] == "succeeded"
        assert client.run("drill")[1]["tables"] == ["noise"]
