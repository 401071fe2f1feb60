"""Writes what a release stores: a data folder and a backup on each database, with a job of every kind.

    python -m tests.app.released.write CHECKOUT ARCHIVE.tar.xz

CHECKOUT is the release's source, which does all the work. An archive is written once for a release, and never again.
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np

from app.cli.example import csv_files
from blockfit.example import example_network, example_waves
from tests.harness import Service, servers

TOKEN = "the-first-token"
SIMPLE = {"loops": False, "multi_edges": False, "labels": "vertex"}
FORMULA = 'edges + nodematch("gender") + gwesp(0.5, fixed=TRUE)'


def upload_data(user):
    pupils = example_network().keep_nodes(np.arange(240) < 60)
    panel = example_waves()
    waves = panel.records.with_columns(panel.records["source"] + 1, panel.records["target"] + 1).write_csv()
    letters = "source,target,weight,time\n" + "".join(
        f"{'甲乙丙Zoë'[number % 6]},{'甲乙丙Zoë'[number % 5]},{1 + number % 3},2024-01-{1 + number % 28:02}\n"
        for number in range(40)
    )
    desks = "source,target,near\n" + "".join(f"{node},{node + 1},1\n" for node in range(1, 60))
    answers = "id,nurses,pilots,poets\n" + "".join(f"{n},{n % 5},{n % 3},{n % 2 or ''}\n" for n in range(1, 31))
    groups = "group,size\nnurses,500\npilots,200\npoets,\n"
    uploads = {
        "pupils": user.upload(csv_files(pupils) | {"pairs": ("pairs.csv", desks)}),
        "panel": user.upload(csv_files(panel) | {"edges": ("edges.csv", waves)}, directed=True),
        "letters": user.upload({"edges": ("letters.csv", letters)}, directed=True, name="Letters, 書簡"),
        "survey": user.upload_survey(answers, groups, population_size=100_000),
    }
    return {name: upload["id"] for name, upload in uploads.items()}


def run_every_kind(user, data):
    def run(kind, **spec):
        return user.run(kind, **spec)[0]

    pupils, panel = {"network_id": data["pupils"]}, {"network_id": data["panel"]}
    run("describe", **pupils)
    run("statistics", **pupils, formula='edges + edgecov("near") + triangle', label="Zoë's counts")
    cluster = run("cluster", **pupils, n_blocks=3, formula='edges + nodematch("gender")')
    hergm = run("hergm", **pupils, formula=FORMULA, n_blocks=3)
    run("hergm", **pupils, formula=FORMULA, blocks="classroom", method="mle", block_intercepts=True)
    run("hergm", **pupils, formula="edges + triangle", blocks="table", method="exact")
    plain = run("ergm", **pupils, formula='edges + nodematch("classroom") + edgecov("near")')
    closure = run("ergm", **pupils, formula=f'{FORMULA} + nodematch("classroom")')
    run("er", **pupils)
    sbm = run("sbm", **pupils, clustering_id=cluster, degree_corrected=True)
    run("waves", network_id=data["letters"], windows={"count": 3, "cumulative": True})
    run("tergm", **panel, formula="Form(~edges + mutual) + Persist(~edges)")
    run("tergm", **panel, formula="edges + stability + delrecip", holdout=True)
    run("saom", **panel, formula='density + recip + sameX("classroom")', waves=[1, 2])
    run("dynamic_mmsb", **panel, n_communities=2, max_iterations=50)
    run("mmsb", **pupils, n_communities=3, tolerance=0.1)
    run("aggregate", **pupils, groups="classroom")
    run("ard_mmsb", **pupils, groups="table", n_communities=3, tolerance=0.1)
    run("scale_up", survey_id=data["survey"], n_resamples=200)
    simulation = run("simulate", fit_id=hergm, n_simulations=2)
    run("gof", fit_id=hergm, n_simulations=10)
    run("predict", fit_id=sbm, pairs=[["1", "2"], ["1", "60"]] * 2000)
    run("compare", fit_ids=[plain, closure])
    run("null_sample", degrees=[3, 2, 2, 2, 1], space=SIMPLE, n_samples=2)
    run("null_test", **pupils, space=SIMPLE, assortativity_by=["gender"], n_samples=19)
    run("modularity", **pupils, space=SIMPLE, n_samples=20, restarts=1)
    user.post(f"/v1/jobs/{simulation}/networks", json={"simulation": 2}).raise_for_status()
    user.patch(f"/v1/jobs/{hergm}", json={"shared": True}).raise_for_status()


def answers(user):
    """All that the service says of the user's things."""
    lists = {name: user.json(f"/v1/{name}", limit=500)["items"] for name in ("networks", "surveys", "jobs")}
    results = {job["id"]: user.result(job["id"]) for job in lists["jobs"] if job["status"] == "succeeded"}
    tables = {job: {name: user.table(job, name) for name in result["tables"]} for job, result in results.items()}
    return {"token": user.token, **lists, "results": results, "tables": tables}


def write(checkout, folder, **settings):
    program = ("env", f"--chdir={checkout}", f"PYTHONPATH={checkout}", sys.executable, "-m", "app")
    with Service(program, token=TOKEN, **settings) as service:
        service.serve()
        user = service.client.new_user()
        data = upload_data(user)
        run_every_kind(user, data)
        service.kill()
        api = service.start_api()
        waiting = {"kind": "hergm", "network_id": data["pupils"], "formula": "edges + triangle", "n_blocks": 3}
        user.post("/v1/jobs", json=waiting, headers={"Idempotency-Key": "waiting"}).raise_for_status()
        user.post(f"/v1/jobs/{user.submit('er', network_id=data['pupils'])}/cancel").raise_for_status()
        folder.mkdir()
        (folder / "answers.json").write_text(json.dumps(answers(user)))
        service.command("backup", folder / "backup.tar").check_returncode()
        api.terminate()
        api.wait()
        shutil.copytree(service.data_dir, folder / "data", ignore=shutil.ignore_patterns("*.bell"))


def as_nobody(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main(checkout, archive):
    with tempfile.TemporaryDirectory() as scratch, servers.Postgres() as postgres, servers.Redis() as redis:
        write(checkout, Path(scratch, "embedded"))
        url = postgres.new_database()
        write(checkout, Path(scratch, "postgresql"), database_url=url, broker_url=redis.url)
        dump = [servers.postgres_programs() / "pg_dump", "--no-owner", f"--file={scratch}/postgresql/database.sql", url]
        subprocess.run(dump, check=True)
        with tarfile.open(archive, "x:xz", preset=9) as tar:
            for folder in Path(scratch).iterdir():
                tar.add(folder, folder.name, filter=as_nobody)


if __name__ == "__main__":
    main(*sys.argv[1:])
