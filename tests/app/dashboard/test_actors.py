"""Selection and influence, from the form to the plots."""

from playwright.sync_api import expect

from blockfit.network.writing import edge_table, node_table
from tests.app.dashboard.steps import control, faults_of_layout, go, run, wait_for_plots
from tests.blockfit.dynamic.dense_actors import simulated_panel


def test_a_behavior_is_fitted_from_the_form_and_its_tests_and_plots_are_shown(page, user):
    ties, shape = 'density + recip + simX("z")', "linear + quad + avSim"
    panel = simulated_panel(60, ties, {"z": shape}, [2, -2, 2, 2, 1.5, 0, -0.2, 3], seed=1)
    files = {"edges": ("e.csv", edge_table(panel).write_csv()), "nodes": ("n.csv", node_table(panel).write_csv())}
    user.upload(files, directed=True)
    go(page, "#/new/saom", "Actor-oriented model")
    control(page, "formula").fill(f"{ties} + test(cycle3)")
    control(page, "behaviors").fill(f'{{"z": "{shape}"}}')
    run(page)
    wait_for_plots(page)
    for text in ("z~avSim", "Score tests", "Time tests", "cycle3"):
        expect(page.locator("main")).to_contain_text(text)
    assert page.locator(".plot img").count() == 3
    assert not faults_of_layout(page)
