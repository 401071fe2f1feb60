"""Long jobs split across workers and resume after a crash, with the same result as when left alone."""

import pytest

from app.store.models import Piece
from blockfit.rng import derive_seed
from tests.harness import eventually

PIECES = 300
EXPECTED = [derive_seed(1, number) for number in range(PIECES)]


def test_a_short_job_stores_no_piece(lab):
    job, result = lab.client.run("drill", pieces=PIECES)
    assert result["pieces"] == EXPECTED
    was_short = sum(result["provenance"]["seconds"].values()) < lab.settings["share_after_seconds"]
    assert not (was_short and lab.logged("piece done", job=job))


@pytest.mark.suite_on("embedded")
def test_two_workers_share_jobs_and_pieces_and_either_may_die(lab, tmp_path):
    lab.revive(workers=2)
    gate = tmp_path / "side by side"
    first, second = (lab.client.submit("drill", until=str(gate)) for _ in range(2))
    assert lab.worker_on(first) != lab.worker_on(second)
    gate.touch()

    gate = tmp_path / "helped"
    job = lab.client.submit("drill", pieces=PIECES, until=str(gate), seconds=0.5)
    eventually(lambda: len({piece.attempt_id for piece in lab.rows(Piece, job_id=job)} - {None}) == 2)
    gate.touch()
    result = lab.client.result(job)
    assert (result["pieces"], len(set(result["computed_by"]))) == (EXPECTED, 2)

    gate = tmp_path / "killed"
    job = lab.client.submit("drill", pieces=PIECES, until=str(gate))
    leader, helper = lab.process_on(job), lab.process_on(job, helper=True)
    helper.kill()
    eventually(lambda: lab.logged("attempt lost", job=job))
    lab.kill_worker(lab.worker_on(job))
    gate.touch()
    result = lab.client.result(job)
    assert result["pieces"] == EXPECTED
    assert result["computed_by"][0] == leader.pid != result["computed_by"][-1]  # what was done was not done again
    assert (lab.client.job(job)["attempts"], lab.rows(Piece)) == (2, [])


def assert_same_outcome(client, job, reference):
    ours, theirs = ({**client.result(each), "provenance": None} for each in (job, reference))
    assert ours == theirs
    assert all(client.table(job, name) == client.table(reference, name) for name in ours["tables"])


@pytest.mark.suite_on("postgresql")
def test_draws_and_restarts_split_across_workers_give_the_result_of_one(lab, lab_pupils, tmp_path):
    fit, _ = lab.client.run(
        "hergm", network_id=lab_pupils, formula="edges + gwesp(0.25, fixed=TRUE)", blocks="classroom", method="mple"
    )
    specs = {
        "starts": {"kind": "cluster", "network_id": lab_pupils, "n_blocks": 12, "restarts": 8, "init": "random"},
        "chains": {"kind": "gof", "fit_id": fit, "n_simulations": 100},
    }
    alone = {share: lab.client.run(**spec)[0] for share, spec in specs.items()}
    lab.revive(workers=2)
    for share, spec in specs.items():
        job = lab.client.submit(**spec, label=f"{share} until {tmp_path / share}")
        eventually(lambda job=job: len({piece.attempt_id for piece in lab.rows(Piece, job_id=job)} - {None}) == 2)
        if share == "chains":
            lab.kill_worker(lab.worker_on(job))
        (tmp_path / share).touch()
        assert_same_outcome(lab.client, job, alone[share])
        assert len(lab.logged("piece done", job=job)) > 1


@pytest.mark.suite_on("embedded")
@pytest.mark.parametrize(
    "spec",
    [
        {"kind": "cluster", "n_blocks": 12, "restarts": 1, "init": "random"},
        {"kind": "ergm", "formula": 'edges + nodematch("classroom") + gwesp(0.25, fixed=TRUE)', "method": "mle"},
        {"kind": "mmsb", "n_communities": 4, "max_iterations": 60},
        {"kind": "ard_mmsb", "groups": "classroom", "n_communities": 4, "max_iterations": 60},
    ],
    ids=lambda spec: spec["kind"],
)
def test_a_fit_that_resumes_from_a_checkpoint_gives_the_same_result(lab, lab_pupils, gate, spec):
    undisturbed, _ = lab.client.run(**spec, network_id=lab_pupils)
    job = lab.client.submit(**spec, network_id=lab_pupils, label=f"checkpoint until {gate}")
    eventually(lambda: list(lab.store.files.partial(job).glob("*")))
    lab.process_on(job).kill()
    gate.touch()
    assert_same_outcome(lab.client, job, undisturbed)
    assert lab.logged("resuming from a checkpoint", job=job)
