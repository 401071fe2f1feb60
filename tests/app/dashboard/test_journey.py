"""The dashboard as people use it. Every test also fails on a console error or a request to another host."""

import json
import math
import os
import subprocess

import pytest
from playwright.sync_api import expect

from app.cli.example import csv_files
from blockfit.example import example_network
from tests.app.dashboard.steps import (
    choose_files,
    control,
    downloaded,
    faults_of_layout,
    follow,
    go,
    press,
    run,
    wait_for_plots,
)


def add_term(page, term, attribute=None):
    builder = page.get_by_role("group", name="Add a term")
    builder.get_by_label("Term").select_option(term)
    if attribute:
        builder.get_by_label("Attribute").last.select_option(attribute)
    press(page, "Add to the formula")


def test_from_upload_to_the_goodness_of_fit_plot(page, user):
    page.set_viewport_size({"width": 380, "height": 800})
    follow(page, "Upload a network")
    choose_files(page, csv_files(example_network()))
    page.get_by_label("Undirected").check()
    press(page, "Read the files")
    expect(page.get_by_text("Read 708 rows of ties and 240 rows of nodes.")).to_be_visible()
    assert not faults_of_layout(page)
    follow(page, "Looks right: continue")
    follow(page, "Fit a hierarchical ERGM")

    control(page, "n_blocks").fill("12")
    control(page, "formula").fill('edges + nodematch("gendr")')
    expect(page.get_by_role("status")).to_contain_text("'gender'")
    press(page, "Run")
    control(page, "formula").fill("edges")
    add_term(page, "nodematch", "gender")
    add_term(page, "gwesp")
    expect(page.get_by_role("status")).to_contain_text("Ready to run")
    assert user.json("/v1/jobs")["items"] == []
    assert not faults_of_layout(page)
    fit = run(page)

    assert user.job(fit)["spec"]["formula"] == 'edges + nodematch("gender") + gwesp(0.5, fixed=TRUE)'
    gender = user.result(fit)["within"]["coefficients"][1]
    row = page.get_by_role("region", name="Within blocks").get_by_role("row", name="nodematch.gender")
    estimate, error, _, _, odds_ratio, *_ = row.get_by_role("cell").all_inner_texts()
    assert [float(estimate), float(error)] == pytest.approx([gender["estimate"], gender["std_error"]], abs=5e-4)
    assert float(odds_ratio) == pytest.approx(math.exp(gender["estimate"]), abs=5e-3)
    assert not faults_of_layout(page)

    follow(page, "Goodness of fit")
    control(page, "n_simulations").fill("10")
    gof = run(page)
    plot = page.get_by_role("img", name="Plot: Goodness of fit")
    assert plot.evaluate("image => image.decode().then(() => image.naturalWidth)") > 500
    assert "Geodesic distances" in downloaded(page, page.get_by_label("Download gof.svg"))
    page.get_by_role("link", name='Hierarchical ERGM · edges + nodematch("gender")').click()
    expect(page.locator("h1")).to_have_text("Hierarchical ERGM")
    expect(page.get_by_text(user.result(gof)["verdict"])).to_be_visible()


def test_dropped_files_are_read_again_with_corrections(page, user, complaints):
    follow(page, "Upload a network")
    for field, text in {"edges": "from,to\na,b\nb,a\nb,c\n", "nodes": "id,zip\na,1\nb,2\nc,2\n"}.items():
        drop = "text => { const data = new DataTransfer(); data.items.add(new File([text], 'f.csv')); return data; }"
        place = page.locator(f'[data-field="{field}"]')
        place.dispatch_event("drop", {"dataTransfer": page.evaluate_handle(drop, text)})
    page.get_by_label("As the file says").check()
    press(page, "Read the files")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("directed")
    assert "422" in complaints.pop()

    page.get_by_label("Undirected").check()
    press(page, "Read the files")
    expect(page.get_by_text("1 repeated tie counted once.")).to_be_visible()
    page.get_by_label("Type of zip").select_option("text")
    expect(page.get_by_text("Looks right")).to_have_count(0)
    page.get_by_label("Directed", exact=True).check()
    press(page, "Read again with the changes")
    follow(page, "Looks right: continue")
    (network,) = user.json("/v1/networks")["items"]
    assert (network["directed"], network["n_edges"], network["attributes"][0]["type"]) == (True, 3, "text")


def test_an_example_is_fitted_by_keyboard_alone(page, user):
    def tab_to(text):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("(document.activeElement.labels?.[0] ?? document.activeElement).innerText").startswith(
                text
            ):
                assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
                return
        pytest.fail(f"Tab does not reach '{text}'")

    for text, heading in (("School nominations",) * 2, ("Fit a hierarchical", "Hierarchical ERGM")):
        tab_to(text)
        page.keyboard.press("Enter")
        expect(page.locator("h1")).to_have_text(heading)
    tab_to("Blocks")
    page.keyboard.press("ArrowDown")
    tab_to("Run")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Within blocks")).to_be_visible()
    assert user.json("/v1/fits")["items"][0]["spec"]["blocks"] == "classroom"


def test_fits_are_compared_and_reproduced(page, user, pupils):
    first, _ = user.run("ergm", network_id=pupils, formula="edges", label="it's plain")
    second, result = user.run("ergm", network_id=pupils, formula='edges + absdiff("age")', seed=7, label="$(by) 'age'")
    go(page, f"#/jobs/{second}", "$(by) 'age'")
    command = ["sh", "-c", page.locator("#curl").inner_text()]
    environment = {"BLOCKFIT_TOKEN": user.token, "PATH": os.environ["PATH"]}
    again = json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)
    assert again["spec"] == user.job(second)["spec"]
    assert user.result(again["id"])["coefficients"] == result["coefficients"]

    page.get_by_label("it's plain").check()
    side_by_side = page.get_by_role("region", name="Coefficients side by side")
    expect(side_by_side.get_by_role("row", name="edges")).to_contain_text(
        f"{user.result(first)['coefficients'][0]['estimate']:.3f}"
    )
    assert "it's plain" in downloaded(page, page.get_by_role("button", name="Markdown").first)
    follow(page, "Ranking by AIC and BIC")
    assert {row["fit_id"] for row in user.result(run(page))["fits"]} == {first, second}
    expect(page.get_by_role("cell", name="it's plain")).to_be_visible()


def test_a_survey_is_uploaded_and_analysed(page, user):
    follow(page, "Upload a survey")
    counts = "nurses,twins,buskers\n" + "".join(f"{2 + row % 3},{1 + row % 2},{row % 2}\n" for row in range(20))
    groups = "group,size\nnurses,3000\ntwins,1500\nbuskers,\n"
    choose_files(page, {"counts": ("counts.csv", counts), "groups": ("groups.csv", groups)})
    control(page, "population_size").fill("100000")
    press(page, "Read the files")
    expect(page.get_by_text("Groups of unknown size: “buskers”.")).to_be_visible()
    follow(page, "Looks right: continue")
    follow(page, "Scale-up estimates")
    assert user.job(run(page))["spec"]["survey_id"] == user.json("/v1/surveys")["items"][0]["id"]
    expect(page.locator("main")).to_contain_text("buskers")


def test_a_null_model_asks_its_questions_first(page, user, pupils):
    go(page, "#/new/null_test", "Null test")
    expect(page.get_by_role("status")).to_contain_text("Answer each question")
    for question, answer in {"Could a loop": "yes", "Could a multi-edge": "no", "Are a node's stubs": "vertex"}.items():
        page.get_by_role("group", name=question).get_by_label(answer).check()
    control(page, "n_samples").fill("9")
    assert user.job(run(page))["spec"]["space"] == {"loops": True, "multi_edges": False, "labels": "vertex"}
    expect(page.get_by_role("cell", name="degree_assortativity")).to_be_visible()


def test_the_list_follows_a_job_and_cancels_it(page, user, pupils):
    fit, _ = user.run("ergm", network_id=pupils, formula="edges")
    follow(page, "Jobs")
    job = user.submit("gof", fit_id=fit, n_simulations=100_000, label="long")
    row = page.get_by_role("listitem").filter(has_text="long")
    try:
        expect(row).to_contain_text("running")
        expect(row.get_by_role("progressbar")).to_be_visible()
        press(page, "Cancel")
        press(page, "Cancel the job")
        expect(row).to_contain_text("canceled")
        assert user.job(job)["status"] == "canceled"
    finally:
        user.post(f"/v1/jobs/{job}/cancel")


def test_the_lower_bound_climbs_in_a_line_for_each_start(visitor, service):
    visitor.goto(service.url)
    feed = """async (steps) => {
        const view = (await import("/static/js/progress.js")).progressView({large: true});
        return steps.map(([start, iteration, lower_bound]) => {
            view.update({id: "j", progress: {stage: "", fraction: 0, live: {start, iteration, lower_bound}}});
            return [...view.element.querySelectorAll("polyline")].map(line => line.getAttribute("points"));
        });
    }"""
    drawn = visitor.evaluate(feed, [(1, 1, -9), (2, 1, -8), (1, 2, -6), (2, 5, -5)])
    assert drawn == [[], [], ["0,1 1,0"], ["0,1 0.25,0.25", "0,0.75 1,0"]]


def test_names_like_markup_or_mathematics_stay_text(page, user, tmp_path):
    name = '<script>alert(1)</script><img src=x onerror=alert(1)> "$x^2$" &amp; {{7*7}}'
    cell = '"' + name.replace('"', '""') + '"'
    page.on("dialog", lambda dialog: pytest.fail(dialog.message))

    def shows_it_as_text(at_least):
        page.evaluate("document.querySelectorAll('details').forEach(folded => folded.open = true)")
        assert page.locator("main").text_content().count(name) >= at_least
        assert page.locator("main script, main img[src=x]").count() == 0

    follow(page, "Upload a network")
    ties = f"source,target\n{cell},b\nb,c\nc,d\nd,e\ne,b\n"
    choose_files(
        page, {"edges": ("e.csv", ties), "nodes": ("n.csv", f"id,{cell}\n{cell},{cell}\nb,{cell}\nc,y\nd,y\ne,y\n")}
    )
    page.get_by_label("Undirected").check()
    control(page, "name").fill(name)
    press(page, "Read the files")
    expect(page.get_by_label(f"Type of {name}")).to_be_visible()
    shows_it_as_text(1)
    follow(page, "Looks right: continue")
    expect(page.locator("h1")).to_have_text(name)
    shows_it_as_text(2)

    follow(page, "Fit a hierarchical ERGM")
    add_term(page, "nodefactor", name)
    control(page, "blocks").select_option(name)
    control(page, "label").fill(name)
    shows_it_as_text(3)
    fit = run(page)
    wait_for_plots(page)
    shows_it_as_text(6)
    assert page.title() == f"{name} · Blockfit"
    (report := tmp_path / "report.html").write_text(downloaded(page, page.get_by_text("Download the report")))

    other, _ = user.run("ergm", network_id=user.job(fit)["spec"]["network_id"], formula="edges")
    go(page, f"#/jobs/{other}", "ERGM")
    page.get_by_role("checkbox").check()
    expect(page.get_by_role("columnheader", name=name)).to_be_visible()
    for address, heading in {"#/new/gof": "Goodness of fit", "#/jobs": "Jobs", "#/networks": "Data"}.items():
        go(page, address, heading)
        shows_it_as_text(1)

    requested = []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(report.as_uri())
    shows_it_as_text(6)
    wait_for_plots(page)
    assert page.locator("img").count() == len(user.result(fit)["plots"])
    assert [url for url in requested if not url.startswith("data:")] == [report.as_uri()]


def test_the_api_docs_need_no_other_host(visitor, service):
    visitor.goto(f"{service.url}/docs")
    visitor.get_by_text("/v1/jobs/check").click()
    expect(visitor.get_by_role("button", name="Try it out")).to_be_visible()
