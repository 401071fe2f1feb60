"""What a new user does with a result."""

from playwright.sync_api import expect

from tests.app.dashboard.steps import control, downloaded, follow, go, press

FORMULA = 'edges + nodematch("gender")'


def test_a_table_is_turned_sorted_and_searched(page, user, pupils):
    job, result = user.run("cluster", network_id=pupils, n_blocks=12)
    go(page, f"#/jobs/{job}", "Block recovery")
    expect(page.locator(".finding")).to_have_text(result["finding"])
    table, rows = page.locator("[data-table$='/blocks']"), user.table(job, "blocks")
    table.locator("summary").click()
    table.get_by_role("button", name="Next").click()
    expect(table).to_contain_text("Rows 21 to 40 of 240")
    expect(table.locator("td").first).to_have_text(rows[20]["node"])
    for order in ("ascending", "descending"):
        table.get_by_role("button", name="block", exact=True).click()
        expect(table.locator(f"[aria-sort={order}]")).to_be_visible()
    expect(table.locator("td").nth(1)).to_have_text("12")
    table.get_by_role("searchbox").fill("237")
    expect(table.locator("tbody tr")).to_have_count(1)


def test_fits_are_told_apart_renamed_and_compared_in_one_order(page, user, pupils):
    first, second = (
        user.run("hergm", network_id=pupils, formula=FORMULA, method="mple", blocks=blocks)[0]
        for blocks in ("classroom", "table")
    )
    go(page, f"#/jobs/{second}", "Hierarchical ERGM")
    page.get_by_role("checkbox", name="blocks=classroom").check()
    expect(page.locator("thead a").first).to_have_attribute("href", f"#/jobs/{first}")
    expect(page.get_by_text(f"{FORMULA} (blocks table)")).to_be_visible()
    assert "| AIC |" in downloaded(page, page.get_by_role("button", name="Markdown").first)
    press(page, "Rename")
    page.get_by_role("textbox", name="Name").fill("By table")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("By table")


def test_a_suggestion_opens_its_form(page, user, pupils):
    job, result = user.run("gof", fit_id=user.run("ergm", network_id=pupils, formula="edges")[0], n_simulations=20)
    go(page, f"#/jobs/{job}", "Goodness of fit")
    assert len(result["finding"]) < len(result["verdict"])
    follow(page, result["suggestions"][0]["reason"])
    expect(control(page, "formula")).to_have_value(result["suggestions"][0]["spec"]["formula"])


def test_sharing_a_fit_offers_its_network(page, user, pupils):
    job, _ = user.run("cluster", network_id=pupils, n_blocks=2)
    go(page, f"#/jobs/{job}", "Block recovery")
    press(page, "Share with the lab")
    page.get_by_label("Share the network too").check()
    press(page, "Share")
    expect(page.get_by_role("button", name="Make private")).to_be_visible()
    assert user.json(f"/v1/networks/{pupils}")["shared"]


def test_a_job_that_is_deleted_elsewhere_is_not_shown_as_waiting(page, user, pupils, complaints):
    job = user.submit("gof", fit_id=user.run("er", network_id=pupils)[0], n_simulations=100_000)
    go(page, f"#/jobs/{job}", "Goodness of fit")
    user.delete(f"/v1/jobs/{job}")
    expect(page.locator("h1")).to_have_text("Not found")
    complaints[:] = [each for each in complaints if "404" not in each]
