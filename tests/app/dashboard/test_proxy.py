"""The dashboard and the API behind nginx, with TLS."""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from blockfit.client import Client as ApiClient
from tests.app.dashboard.steps import downloaded, follow, go, press, sign_in, wait_for_plots
from tests.harness import Client
from tests.harness.servers import Nginx, require
from tests.harness.service import ROOT


@pytest.fixture(scope="module")
def proxy(service):
    """Under /blockfit as the manual has it, and under /bare with none of its headers."""
    require(Nginx.program(), "the package nginx-light")
    manual = re.search(r"```nginx\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)[1]
    bare = f"location /bare/ {{ proxy_pass {service.url}/; proxy_set_header Host $host; }}"
    with Nginx(manual.replace("http://127.0.0.1:8000", service.url) + bare) as nginx:
        yield nginx


@pytest.mark.parametrize("prefix", ["blockfit", "bare"])
def test_the_dashboard_works_and_its_command_goes_through_the_proxy(visitor, user, pupils, proxy, prefix):
    address, requested = f"{proxy.url}/{prefix}/", []
    visitor.on("request", lambda request: requested.append(request.url))
    sign_in(visitor, Client(address, user.token))
    (cookie,) = visitor.context.cookies()
    assert (cookie["secure"], cookie["path"]) == (True, f"/{prefix}")

    fit, _ = user.run("ergm", network_id=pupils, formula="edges")
    go(visitor, f"#/jobs/{fit}", "ERGM")
    wait_for_plots(visitor)
    command = visitor.locator("#curl").inner_text()
    assert command.startswith(f"curl {address}v1/jobs")
    assert f"curl {address}v1/jobs" in downloaded(visitor, visitor.get_by_role("button", name="Download the report"))
    environment = {"PATH": os.environ["PATH"], "BLOCKFIT_TOKEN": user.token, "CURL_CA_BUNDLE": proxy.certificate}
    assert b'"kind":"ergm"' in subprocess.check_output(["sh", "-c", command], env=environment)

    upload = """async () => {
        const form = new FormData();
        form.append("edges", new File(["*Vertices 2\\n*Arcs\\n1 2\\n"], "ties.net"));
        return (await import("./static/js/api.js")).upload("/v1/networks", form, () => {});
    }"""
    assert visitor.evaluate(upload)["n_edges"] == 1

    follow(visitor, "API")
    expect(visitor.locator(".servers")).to_contain_text(address.removesuffix("/"))
    visitor.goto(address)
    press(visitor, "Sign out")
    expect(visitor.locator("h1")).to_have_text("Sign in")
    assert [url for url in requested if not url.startswith((address, "blob:", "data:"))] == []


def test_other_clients_are_never_sent_to_plain_http(user, pupils, proxy, monkeypatch, tmp_path):
    with Client(f"{proxy.url}/blockfit", user.token) as through, Client(f"{proxy.url}/bare", user.token) as bare:
        submitted = through.post("/v1/jobs", json={"kind": "statistics", "network_id": pupils, "formula": "edges"})
        job = through.ended(submitted.json()["id"])["id"]
        assert submitted.headers["Location"] == f"/blockfit/v1/jobs/{job}"
        assert f"curl {proxy.url}/blockfit/v1/jobs" in through.get(f"/v1/jobs/{job}/report").text
        assert "curl https://" in bare.get(f"/v1/jobs/{job}/report").text
    assert f"curl {user.base_url}/v1/jobs" in user.get(f"/v1/jobs/{job}/report").text
    monkeypatch.setenv("SSL_CERT_FILE", str(proxy.certificate))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ApiClient(f"{proxy.url}/bare", user.token) as client:
        assert f"curl {proxy.url}/bare/v1/jobs" in client.download(job, tmp_path / "report.html").read_text()
