"""Signing in and out."""

import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from playwright.sync_api import expect

from tests.app.dashboard.steps import follow, go, press, sign_in
from tests.harness import Client, Service, eventually
from tests.harness.lab import DRILLS


@pytest.fixture
def neighbour():
    """Another program on the same host: its address, and the cookies that browsers have sent it."""
    cookies = []

    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            cookies.append(self.headers["Cookie"])
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}", cookies
        server.shutdown()


def test_the_printed_link_signs_in_once_and_holds_no_token(visitor, service, complaints):
    link = eventually(lambda: re.search(r"http\S+#sign-in=\S+", service.log()))[0]
    visitor.goto(link)
    expect(visitor.locator("#account")).to_contain_text("admin")
    assert visitor.url == f"{service.url}/"
    (cookie,) = visitor.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    kept = str(visitor.context.storage_state()) + service.log()
    assert service.token not in kept
    assert service.token.encode().hex() not in kept

    press(visitor, "Sign out")
    expect(visitor.locator("h1")).to_have_text("Sign in")
    assert (visitor.context.cookies(), visitor.evaluate("localStorage.length")) == ([], 0)
    visitor.goto(link)
    expect(visitor.get_by_text("That link has been used")).to_be_visible()
    assert "401" in complaints.pop()


def test_another_port_can_neither_use_the_cookie_nor_act_through_the_browser(
    page, service, user, neighbour, complaints
):
    key = page.evaluate("localStorage.getItem('blockfit-session')")
    address, cookies = neighbour
    page.goto(address)
    halves = {"Cookie": cookies[0], "Blockfit-Session": key}
    for sent, status in ((["Cookie"], 401), (["Blockfit-Session"], 401), (halves, 200)):
        headers = {name: halves[name] for name in sent}
        assert httpx.get(f"{service.url}/v1/me", headers=headers, trust_env=False).status_code == status

    upload = """async url => {
        const body = new FormData();
        body.append("directed", "true");
        body.append("edges", new File(["source,target\\n1,2\\n"], "edges.csv"));
        await fetch(url, {method: "POST", body, mode: "no-cors", credentials: "include"});
    }"""
    with page.expect_response(f"{service.url}/v1/networks") as answer:
        page.evaluate(upload, f"{service.url}/v1/networks")
    assert (answer.value.status, user.json("/v1/networks")["items"]) == (401, [])
    page.close()
    complaints[:] = [text for text in complaints if "401" not in text]


def test_a_read_only_token_is_offered_no_changes_and_a_revoked_one_is_signed_out(visitor, user, pupils, complaints):
    fit, _ = user.run("ergm", network_id=pupils, formula="edges")
    token = user.post(f"/v1/users/{user.name}/tokens", json={"read_only": True}).json()
    sign_in(visitor, Client(user.base_url, token["token"]))
    changes = visitor.locator("main").get_by_text(re.compile("^(Upload|Fit a |Delete|Share|Run$|Goodness|Edit|School)"))
    pages = {"#/networks": "Data", "#/new/ergm": "ERGM", f"#/networks/{pupils}": "edges.csv", f"#/jobs/{fit}": "ERGM"}
    for address, heading in pages.items():
        go(visitor, address, heading)
        assert changes.all_inner_texts() == []
    expect(visitor.get_by_role("img", name="Plot: Coefficients")).to_be_visible()

    user.delete(f"/v1/tokens/{token['id']}")
    follow(visitor, "Jobs")
    expect(visitor.get_by_text("its token was revoked")).to_be_visible()
    visitor.get_by_label("Token").fill(token["token"])
    press(visitor, "Sign in")
    expect(visitor.get_by_text("That token is unknown")).to_be_visible()
    complaints[:] = [text for text in complaints if "401" not in text]


def test_pages_have_a_strict_policy_and_results_need_their_owner(service, user, other, pupils):
    fit, _ = user.run("ergm", network_id=pupils, formula="edges")
    stranger = Client(service.url, "")
    for path in ("/", "/docs", "/static/index.html"):
        policy = stranger.get(path).headers["Content-Security-Policy"]
        assert policy.startswith("default-src 'none'")
        assert "unsafe" not in policy
    for path in (f"/fragments/jobs/{fit}", f"/fragments/comparison?fit_id={fit}"):
        assert [client.get(path).status_code for client in (stranger, other, user)] == [401, 404, 200]
    assert stranger.get("/static/%2e%2e/sessions.py").status_code == 404


def test_a_link_and_a_session_expire(visitor, complaints):
    hasty = "from app.dashboard import sessions as s; s.INVITATION_SECONDS, s.SESSION_SECONDS = 0, 3"
    with Service((sys.executable, "-c", f"{hasty}; import app.__main__"), registry=DRILLS) as service:
        service.serve()
        visitor.goto(eventually(lambda: re.search(r"http\S+#sign-in=\S+", service.log()))[0])
        expect(visitor.get_by_text("has expired")).to_be_visible()
        visitor.get_by_label("Token").fill(service.token)
        with visitor.expect_response("**/session") as opened:
            press(visitor, "Sign in")
        assert "Max-Age=3;" in opened.value.header_value("set-cookie")
        eventually(lambda: not visitor.context.cookies())
        visitor.evaluate("location.hash = '#/jobs'")
        expect(visitor.locator("h1")).to_have_text("Sign in")
        assert visitor.evaluate("localStorage.length") == 0
    complaints[:] = [text for text in complaints if "401" not in text]
