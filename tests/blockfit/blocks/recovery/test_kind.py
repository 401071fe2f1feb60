import itertools
import sys

import numpy as np
import pytest

import blockfit
from blockfit import InputError, Progress
from blockfit.analyses.base import FinishedJob, Refers, Result, Spec
from blockfit.analyses.cluster import CLUSTER, ClusterSpec
from blockfit.example import example_network

FORMULA = 'edges + nodematch("gender") + nodematch("hobby") + triangle'


class Store:
    def __init__(self):
        self.jobs = {"counted": FinishedJob(Spec(kind="statistics"), Result(), {})}

    def network(self, network_id):
        return example_network(directed=network_id == "directed")

    def job(self, job_id):
        return self.jobs[job_id]

    def run(self, name="last", **fields):
        spec = ClusterSpec(**{"kind": "cluster", "network_id": "example"} | fields)
        assert CLUSTER.check(spec, self).memory_bytes > 0
        outcome = CLUSTER.run(spec, self, Progress())
        result = CLUSTER.result.model_validate_json(outcome.result.model_dump_json())
        self.jobs[name] = FinishedJob(spec, result, outcome.tables)
        return self.jobs[name]


def test_the_example_recovers_its_classrooms():
    job = Store().run(**CLUSTER.examples[0])
    assert job.result.clustering.agreement.adjusted_rand > 0.95
    assert job.result.clustering.covariates == ["gender", "hobby"]
    assert job.tables["blocks"].columns == job.tables["memberships"].columns == ["node", "block", "probability"]
    assert job.tables["blocks"]["node"].equals(example_network().ids)
    assert np.bincount(job.tables["blocks"]["block"]).tolist() == [0, *job.result.clustering.block_sizes]


def test_the_library_gives_what_the_job_does():
    job = Store().run(n_blocks=12, formula=FORMULA, seed=3)
    found = blockfit.cluster(example_network(), 12, formula=FORMULA, seed=3)
    assert found.clustering == job.result.clustering
    assert found.tables["memberships"].equals(job.tables["memberships"])


def test_a_continued_run_goes_on_where_the_first_stopped():
    store, fields = Store(), {"formula": FORMULA, "init": "random", "restarts": 1, "tolerance": 0}
    whole = store.run(n_blocks=12, max_iterations=5, **fields).result.clustering
    first = store.run("first", n_blocks=12, max_iterations=2, **fields)
    assert not first.result.clustering.converged
    assert "continue_from" in first.result.warnings[-1]
    rest = store.run(continue_from="first", max_iterations=3, **fields)
    assert rest.spec.references(Refers.JOB) == ["first"]
    assert first.result.clustering.lower_bound + rest.result.clustering.lower_bound == pytest.approx(whole.lower_bound)


def test_continuing_under_another_model_says_so():
    store = Store()
    store.run("first", n_blocks=12, formula=FORMULA)
    assert store.run(continue_from="first", formula=FORMULA).result.warnings == []
    assert "'covariates'" in store.run(continue_from="first").result.warnings[0]


def test_the_examples_reach_every_kernel_with_its_only_signature(monkeypatch):
    kernels, reached = set(), set()

    def watched(kernel):
        return lambda *arguments: reached.add(kernel) or kernel(*arguments)

    for name, module in list(sys.modules.items()):
        if name.startswith("blockfit.blocks.recovery.") and not name.endswith("drawing"):  # `simulate` draws
            for attribute, value in list(vars(module).items()):
                if getattr(value, "targetoptions", {}).get("nogil"):
                    kernels.add(value)
                    monkeypatch.setattr(module, attribute, watched(value))
    store = Store()
    for example in CLUSTER.examples:
        store.run(**example)
    assert reached == kernels != set()
    for init, structure in itertools.product(["multilevel", "spectral", "random"], ["assortative", "general"]):
        store.run("first", network_id="directed", n_blocks=30, init=init, structure=structure, degree_corrected=False)
    store.run(network_id="directed", continue_from="first", formula=FORMULA)
    store.run(n_blocks=9, init_attribute="hobby")
    assert [kernel for kernel in kernels if len(kernel.signatures) > 1] == []


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({}, "Give n_blocks"),
        ({"continue_from": "first", "n_blocks": 5}, "the run to continue has 12"),
        ({"continue_from": "first", "network_id": "directed"}, "another network"),
        ({"continue_from": "counted"}, "has no blocks"),
        ({"n_blocks": 3, "formula": 'edges + nodematch("gendre")'}, "gender"),
    ],
)
def test_a_bad_spec_is_refused_at_submission(fields, message):
    store = Store()
    store.run("first", n_blocks=12)
    with pytest.raises(InputError, match=message):
        CLUSTER.check(ClusterSpec(**{"kind": "cluster", "network_id": "example"} | fields), store)
