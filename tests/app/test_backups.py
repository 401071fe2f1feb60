"""A backup is whole, or is known not to be."""

import gzip
import io
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
import yaml

from app.errors import InvalidError
from app.settings import Settings
from app.store.archive import new_file
from app.store.restore import verify
from tests.app.released.test_released import RELEASE
from tests.harness import Service, eventually
from tests.harness.lab import Lab
from tests.harness.service import ROOT


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        lab.revive()
        lab.client.run("drill", network_id=lab.client.upload()["id"], rows=1000)
        lab.client.upload_survey()
        yield lab


@pytest.fixture(scope="module")
def archive(lab):
    assert "users: 1, networks and surveys: 2, jobs: 1" in lab.command("backup", lab.folder / "lab.tar").stdout
    return (lab.folder / "lab.tar").read_bytes()


@pytest.fixture(scope="module")
def archive_without_checksums():
    with tarfile.open(RELEASE) as release:
        return release.extractfile("embedded/backup.tar").read()


def members(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return [member for member in tar if member.isfile()]


def flipped(archive, place, bit=0):
    return archive[:place] + bytes([archive[place] ^ 1 << bit]) + archive[place + 1 :]


def test_a_cut_or_a_flipped_bit_is_found_wherever_it_is(archive):
    assert "jobs: 1" in verify(Settings(), io.BytesIO(archive))
    assert "jobs: 1" in verify(Settings(), io.BytesIO(gzip.compress(archive)))
    chance = random.Random(1)
    for member in members(archive):
        header, content = range(member.offset, member.offset + 148), range(member.size)
        places = [member.offset, *chance.sample(header, 3)]
        places += [member.offset_data + place for place in chance.sample(content, min(3, member.size))]
        for place in places:
            for damaged in (archive[:place], flipped(archive, place, chance.randrange(8))):
                with pytest.raises(InvalidError, match="not a whole Blockfit backup"):
                    verify(Settings(), io.BytesIO(damaged))


def test_a_damaged_backup_restores_nothing_and_a_whole_one_can_follow(archive, deployment, tmp_path):
    table = next(member for member in members(archive) if member.name.endswith(".parquet"))
    (tmp_path / "damaged").write_bytes(flipped(archive, table.offset_data + 500))
    (tmp_path / "whole").write_bytes(archive)
    with Lab(**deployment) as target:
        refused = target.command("restore", tmp_path / "damaged")
        assert (refused.returncode, f"'{table.name}' does not match" in refused.stderr) == (1, True)
        assert list(target.data_dir.glob("*/*")) == []
        assert target.command("restore", tmp_path / "whole").returncode == 0


DAMAGE = {
    "none": None,
    "cut in the last header": lambda whole, files: whole[: files[-1].offset + 100],
    "a tie": lambda whole, files: flipped(whole, named(files, "ties.int32").offset_data + 8),
    "a survey's count": lambda whole, files: flipped(whole, named(files, "counts.data").offset_data + 6),
    "a table's end": lambda whole, files: flipped(whole, files[-1].offset_data + files[-1].size - 6),
    "a column's name": lambda whole, files: flipped(whole, named(files, "jobs.jsonl").offset_data + 2),
}


def named(files, ending):
    return next(member for member in files if member.name.endswith(ending))


@pytest.mark.parametrize(
    ("command", "damage"),
    [("verify", "none"), ("verify", "a tie"), ("restore", "cut in the last header")]
    + [pytest.param("restore", damage, marks=pytest.mark.validation) for damage in list(DAMAGE)[2:]],
)
def test_a_backup_without_checksums_is_checked_by_its_contents(archive_without_checksums, command, damage, tmp_path):
    whole, harm = archive_without_checksums, DAMAGE[damage]
    (tmp_path / "old.tar").write_bytes(harm(whole, members(whole)) if harm else whole)
    with Service() as service:
        done = service.command(command, tmp_path / "old.tar")
        assert done.returncode == bool(harm)
        assert "not a whole Blockfit backup" in done.stderr if harm else "no checksums" in done.stdout
        assert list(service.data_dir.glob("*/*")) == []


@pytest.mark.parametrize(("name", "kind"), [("../outside", tarfile.REGTYPE), ("networks/link", tarfile.SYMTYPE)])
def test_an_archive_writes_nothing_outside_its_folder(name, kind):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = kind, ".."
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        tar.addfile(member, io.BytesIO())
    with pytest.raises(InvalidError, match="which no backup does"):
        verify(Settings(), io.BytesIO(archive.getvalue()))


def test_a_mistyped_folder_or_database_is_not_backed_up(lab, postgres, tmp_path):
    for mistake in ({"data_dir": tmp_path / "typo"}, {"database_url": postgres.new_database()}):
        refused = lab.command("backup", tmp_path / "lab.tar", **mistake)
        assert (refused.returncode, "data folder" in refused.stderr) == (1, True)
        assert list(tmp_path.iterdir()) == []


@contextmanager
def stalled_backup(lab):
    """A backup that has taken its snapshot, and waits for its pipe to be read."""
    lab.client.run("drill", rows=100_000)
    command = [sys.executable, "-m", "app", "backup", "-"]
    with subprocess.Popen(command, env=lab.environment(), cwd=ROOT, stdout=subprocess.PIPE) as backup:
        backup.stdout.peek(1)
        yield backup


@pytest.mark.parametrize("is_killed", [False, True])
def test_what_is_deleted_during_a_backup_is_in_it_and_is_removed_afterwards(lab, archive, is_killed):
    network = lab.client.upload()["id"]
    jobs = [lab.client.run("drill", network_id=network, rows=100_000)[0] for _ in range(2)]
    folders = [lab.data_dir / "networks" / network, *(lab.data_dir / "jobs" / job for job in jobs)]
    with stalled_backup(lab) as backup:
        assert lab.client.delete(f"/v1/networks/{network}?cascade=true").is_success
        if is_killed:
            backup.kill()
        written = backup.stdout.read()
    if is_killed:
        lab.client.delete(f"/v1/networks/{lab.client.upload()['id']}")
    else:
        assert backup.returncode == 0
        verify(Settings(), io.BytesIO(written))
        assert all(any(folder.name in member.name for member in members(written)) for folder in folders)
    assert not any(folder.exists() for folder in folders)


def test_a_killed_backup_leaves_no_file(lab, tmp_path):
    with lab.store.files.deletions_put_off():  # it waits for its turn, with its file open
        backup = lab.start("backup", tmp_path / "lab.tar")
        descriptors = Path(f"/proc/{backup.pid}/fd")
        eventually(lambda: any(str(tmp_path) in os.path.realpath(link) for link in descriptors.iterdir()))
        backup.kill()
        psutil.wait_procs([backup])
    assert list(tmp_path.iterdir()) == []


def test_without_nameless_files_an_archive_is_partial_until_it_is_whole(tmp_path, monkeypatch):
    monkeypatch.delattr(os, "O_TMPFILE")
    with new_file(tmp_path / "lab.tar") as file:
        file.write(b"all")
        assert [path.name for path in tmp_path.iterdir()] == ["lab.tar.partial"]
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"lab.tar": b"all"}


def test_lost_files_are_named_and_the_rest_is_backed_up(lab, archive, tmp_path):
    network = lab.client.upload()["id"]
    shutil.rmtree(lab.data_dir / "networks" / network)
    done = lab.command("backup", tmp_path / "lab.tar")
    lab.client.delete(f"/v1/networks/{network}")
    assert (done.returncode, network in done.stderr) == (1, True)
    with (tmp_path / "lab.tar").open("rb") as written:
        assert "users: 1" in verify(Settings(), written)


def test_the_manuals_recipe_for_compose(lab, archive, postgres, redis, tmp_path):
    """Each container is a process here, with a working folder that the host does not see."""
    services = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    lines = re.findall(r"(?m)^.*docker compose .*lab\.tar.*$", (ROOT / "docs/deployment.md").read_text())
    (inside := tmp_path / "container").mkdir()
    shell = f'blockfit() (cd {inside}; PYTHONPATH={shlex.quote(str(ROOT))} {shlex.quote(sys.executable)} -m app "$@"); '

    def run(line, where):
        found = re.search(r"docker compose (?:exec|run --rm) -T (\w+) ", line)
        assert "data:/data" in services[found[1]]["volumes"]
        script = shell + line.replace(found[0], "")
        subprocess.run(["sh", "-ec", script], env=where.environment(), cwd=tmp_path, check=True)

    backup, check, restore = lines
    run(backup, lab)
    run(check, lab)
    with Lab(postgres, redis) as target:
        assert target.command(*services["migrate"]["command"][1:]).returncode == 0  # as if `up` had got that far
        run(restore, target)
        target.start_api()
        assert target.client.json("/v1/networks") == lab.client.json("/v1/networks")
