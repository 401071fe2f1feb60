"""Labels in any script can be read, or at least told apart."""

import shutil
import subprocess

import pytest

from blockfit.plots.canvas import label, panel, render
from blockfit.plots.fonts import family_with
from tests.harness.servers import require

CITIES = ["東京", "大阪", "서울", "きょうと"]
IN_NO_FONT = "\N{FOX FACE}"


@pytest.fixture
def fonts():
    require(all(map(family_with, "".join(CITIES))), "a font for Chinese, Japanese and Korean: fonts-wqy-microhei")
    require(shutil.which("pdftotext"), "the package poppler-utils")


def titled(text, format):
    return render(lambda: panel(label(text), "x", "y")[0], format)


@pytest.mark.filterwarnings("error:Glyph")
def test_different_labels_give_different_pictures(fonts):
    labels = [*CITIES, IN_NO_FONT, chr(ord(IN_NO_FONT) + 1)]
    assert len({titled(text, "png") for text in labels}) == len(labels)
    assert IN_NO_FONT in titled(IN_NO_FONT, "svg").decode()
    assert family_with(IN_NO_FONT) or label(IN_NO_FONT) == "<1F98A>"


def test_a_jobs_pdf_holds_its_labels(fonts, user):
    ties = "source,target\n" + "".join(f"{node},{(node + step) % 12}\n" for node in range(12) for step in (1, 4))
    nodes = "id,city\n" + "".join(f"{node},{CITIES[node % 4]}\n" for node in range(12))
    network = user.upload({"edges": ("edges.csv", ties), "nodes": ("nodes.csv", nodes)})["id"]
    job, result = user.run("sbm", network_id=network, blocks="city")
    pdf = user.get(f"/v1/jobs/{job}/plots/{result['plots'][0]}?format=pdf").content
    read = subprocess.run(["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True)
    assert (read.stderr, [city for city in CITIES if city not in read.stdout.decode()]) == (b"", [])
