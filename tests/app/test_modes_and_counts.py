"""From an upload to a fit: two modes, their projection as counts, and another network as a covariate."""

import numpy as np
import pytest

from tests.harness.client import answer

MEMBERS = np.random.default_rng(1).random((20, 6)) < 0.4
MEMBERS[:, 0] |= ~MEMBERS.any(axis=1)


def edge_list(rows):
    return {"edges": ("ties.csv", "source,target\n" + "".join(f"{source},{target}\n" for source, target in rows))}


def test_two_modes_are_projected_and_the_projection_is_fitted_as_counts(user):
    clubs = user.upload(edge_list((f"p{i}", f"c{j}") for i, j in np.argwhere(MEMBERS)), two_mode=True)
    assert clubs["mode_sizes"] == [20, 6]
    _, fit = user.run("ergm", network_id=clubs["id"], formula="edges")
    assert fit["coefficients"][0]["estimate"] == pytest.approx(np.log(MEMBERS.sum() / (~MEMBERS).sum()))

    job_id, _ = user.run("project", network_id=clubs["id"], mode=1)
    people = answer(user.post(f"/v1/jobs/{job_id}/networks", json={"simulation": 1}))
    shared = (MEMBERS.astype(int) @ MEMBERS.T)[np.triu_indices(20, 1)]
    assert (people["n_nodes"], people["n_edges"], people.get("mode_sizes")) == (20, np.count_nonzero(shared), None)
    _, fit = user.run("ergm", network_id=people["id"], formula="sum", response="weight", reference="Poisson")
    assert fit["coefficients"][0]["estimate"] == pytest.approx(np.log(shared.mean()))


def test_another_network_becomes_a_covariate_for_those_who_may_read_it(user, other):
    marriage, business = (user.upload(edge_list(ties))["id"] for ties in (["ab", "bc", "cd"], ["dc", "ba", "ac"]))
    form = {"pairs_network_id": business, "pairs_name": "business"}
    both = answer(user.post(f"/v1/networks/{marriage}/versions", data=form))
    _, result = user.run("statistics", network_id=both["id"], formula="edgecov(business)")
    assert list(result["statistics"].values()) == [2]
    assert other.post(f"/v1/networks/{other.upload()['id']}/versions", data=form).status_code == 404
