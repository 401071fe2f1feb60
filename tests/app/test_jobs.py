from blockfit.example import example_network


def test_a_job_counts_the_uploaded_ties(user, pupils):
    _, result = user.run("statistics", network_id=pupils, formula="edges")
    assert result["statistics"] == {"edges": example_network().n_edges}
