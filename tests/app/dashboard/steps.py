"""What a user does in the dashboard."""

from playwright.sync_api import expect


def sign_in(page, client):
    page.goto(str(client.base_url))
    page.get_by_label("Token").fill(client.token)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Data")


def go(page, address, heading):
    page.evaluate("address => location.hash = address", address)
    expect(page.locator("main:not([aria-busy]) h1")).to_have_text(heading)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def control(page, name):
    return page.locator(f'[data-field="{name}"]').locator("input, select, textarea").first


def choose_files(page, files):
    for field, (name, text) in files.items():
        control(page, field).set_input_files({"name": name, "mimeType": "text/csv", "buffer": text.encode()})


def run(page):
    """Submit the form, and return the job's id when its result shows."""
    press(page, "Run")
    expect(page.get_by_role("heading", name="Reproduce it")).to_be_visible()
    return page.url.rpartition("/")[2]


def wait_for_plots(page):
    expect(page.locator(".plot:empty")).to_have_count(0)
    assert page.locator(".plot .notice").all_inner_texts() == []
    page.evaluate("Promise.all([...document.images].map(image => image.decode()))")


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_text()


def overflows(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def faults_of_layout(page):
    """Controls without a label, and sideways scrolling of the page."""
    unlabelled = """[...document.querySelectorAll("input, select, textarea")]
        .filter(control => !control.labels.length && !control.ariaLabel).map(control => control.outerHTML)"""
    return page.evaluate(unlabelled) + (["the page overflows"] if overflows(page) else [])
