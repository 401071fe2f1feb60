"""What a new user does with a form."""

from playwright.sync_api import expect

from tests.app.dashboard.steps import control, go, press, run


def status(page):
    return page.get_by_role("status").first


def test_a_form_is_ready_at_once_keeps_its_draft_and_runs_once(page, user, pupils):
    go(page, "#/new/hergm", "Hierarchical ERGM")
    expect(status(page)).to_contain_text("Ready to run")
    control(page, "blocks").select_option("classroom")
    expect(control(page, "n_blocks")).to_have_value("")
    control(page, "formula").fill("edges + triangle")
    control(page, "method").select_option("mple")
    page.reload()
    expect(control(page, "formula")).to_have_value("edges + triangle")
    expect(status(page)).to_contain_text("Ready to run")

    held = []
    page.route("**/v1/jobs/j*", lambda route: held.append(route))
    press(page, "Run")
    page.wait_for_url("**/jobs/j*")
    press(page, "Run")
    page.wait_for_timeout(300)
    page.unroute_all(behavior="ignoreErrors")
    assert len(user.json("/v1/jobs")["items"]) == 1
    page.reload()
    page.go_back()
    expect(control(page, "formula")).to_have_value("edges + triangle")


def test_a_term_that_is_chosen_is_not_left_out_unasked(page, user, pupils):
    go(page, "#/new/statistics", "Statistics")
    builder = page.get_by_role("group", name="Add a term")
    assert builder.locator("optgroup[label^=Closure] option[value=gwesp]").count() == 1
    assert builder.locator("[value=mutual], [value=stability], [value=b1degree]").count() == 0
    builder.get_by_label("Attribute").last.select_option("gender")
    builder.get_by_role("checkbox", name="diff").check()
    press(page, "Run")
    press(page, "Add it and run")
    expect(page.locator("code.formula")).to_have_text('edges + nodematch("gender", diff=TRUE)')


def test_a_model_of_counts_is_offered_its_own_terms(page, pupils):
    go(page, "#/new/ergm", "ERGM")
    terms = page.get_by_role("group", name="Add a term").get_by_label("Term")
    expect(terms.locator("[value=sum]")).to_have_count(0)
    page.evaluate("document.querySelector('details').open = true")
    control(page, "response").select_option("weight")
    expect(terms.locator("[value=sum], [value=nodematch]")).to_have_count(2)
    expect(terms.locator("[value=gwesp]")).to_have_count(0)


def test_a_temporal_formula_starts_separable_and_takes_terms_in_its_parts(page, user):
    user.post("/v1/examples", json={"name": "waves"})
    go(page, "#/new/tergm", "Temporal ERGM")
    expect(status(page)).to_contain_text("Ready to run")
    builder = page.get_by_role("group", name="Add a term")
    for term, part in (("mutual", "the forming of ties"), ("gwesp", "the keeping of ties")):
        builder.get_by_label("Term").select_option(term)
        builder.get_by_role("combobox", name="For").select_option(part)
        press(page, "Add to the formula")
    expect(control(page, "formula")).to_have_value("Form(~edges + mutual) + Persist(~edges + gwesp(0.5, fixed=TRUE))")
    expect(status(page)).to_contain_text("Ready to run")


def test_a_simulation_opened_from_a_network_takes_a_fit(page, user, pupils):
    user.run("er", network_id=pupils)
    go(page, f"#/new/simulate?network_id={pupils}", "Simulation")
    control(page, "fit_id").select_option(index=1)
    expect(status(page)).to_contain_text("Ready to run")
    page.get_by_text("More options").click()
    control(page, "output").select_option("statistics")
    run(page)
    assert page.get_by_role("button", name="Keep a draw").count() == 0


def test_a_check_that_fails_does_not_leave_the_form_ready(page, pupils, complaints):
    go(page, "#/new/ergm", "ERGM")
    expect(status(page)).to_contain_text("Ready to run")
    page.route("**/v1/jobs/check", lambda route: route.abort())
    control(page, "formula").fill("edges + nonsense")
    expect(status(page)).to_contain_text("The check failed")
    complaints.clear()


def test_stubs_are_asked_about_only_where_they_matter(page, pupils):
    go(page, "#/new/null_test", "Null test")
    for question in ("Could a loop", "Could a multi-edge"):
        page.get_by_role("group", name=question).get_by_label("no").check()
    expect(page.get_by_role("group", name="Are a node's stubs")).to_be_hidden()
    control(page, "n_samples").fill("39")
    run(page)
    expect(page.locator(".finding")).to_contain_text("clustering is higher than chance")
    assert page.locator(".figures").count() == 0
