"""The pages for uploading a network, and for what follows."""

import os

from playwright.sync_api import expect

from tests.app.dashboard.steps import choose_files, control, faults_of_layout, follow, go, press

TIES = "from,to\nana,ben\nben,cleo\n"
NODES = "id,zip,age\nana,1,11\nben,2,12\ncleo,2,13\n"


def start(page, **files):
    follow(page, "Upload a network")
    choose_files(page, files)
    page.get_by_label("Directed", exact=True).check()


def networks(user):
    return user.json("/v1/networks")["items"]


def cells(page, table):
    return page.get_by_role("region", name=table).locator("tbody tr")


def test_a_question_is_answered_beside_its_rows_and_the_reading_is_shown(page, user, complaints):
    page.set_viewport_size({"width": 380, "height": 800})
    start(page, edges=("ties.csv", TIES), nodes=("people.csv", "id;pay\nana;950\nben;1.200\ncleo;990\n"))
    press(page, "Read the files")
    expect(cells(page, "The rows in doubt")).to_have_text(["3ben1.200"])
    assert "422" in complaints.pop()
    assert "decimal_mark" not in page.locator("main").get_by_role("alert").inner_text()
    assert not faults_of_layout(page)
    press(page, "It is 1200")
    expect(cells(page, "Node attributes")).to_contain_text("950 to 1200")
    expect(cells(page, "First and last ties")).to_have_text(["2anaben", "3bencleo"])
    assert not faults_of_layout(page)
    press(page, "Take back")
    press(page, "Read again with the changes")
    expect(page.get_by_role("button", name="It is 1.2")).to_be_visible()
    assert "422" in complaints.pop()


def test_a_file_that_was_corrected_on_disk_is_chosen_again(page, user, complaints, tmp_path):
    (path := tmp_path / "ties.csv").write_text(TIES)
    start(page)
    control(page, "edges").set_input_files(path)
    press(page, "Read the files")
    expect(page.get_by_text("Looks right")).to_be_visible()
    path.write_text(TIES + "cleo,ana\n")
    os.utime(path, (0, path.stat().st_mtime + 10))
    press(page, "Read them again")
    expect(page.locator("main").get_by_role("alert")).to_contain_text("ties.csv has changed since you chose it")
    assert "ERR_UPLOAD_FILE_CHANGED" in complaints.pop()
    with page.expect_file_chooser() as chooser:
        press(page, "Choose ties.csv again")
    chooser.value.set_files(path)
    expect(page.get_by_text("Read 3 rows of ties")).to_be_visible()
    assert [network["n_edges"] for network in networks(user)] == [3]


def test_a_change_during_a_slow_reading_is_not_dropped(page, user):
    start(page, edges=("ties.csv", TIES))
    held = []
    page.route("**/v1/networks", lambda route: held.append(route), times=1)
    with page.expect_request("**/v1/networks"):
        press(page, "Read the files")
    control(page, "name").fill("Advice")
    held[0].continue_()
    press(page, "Read again with the changes")
    follow(page, "Looks right: continue")
    assert [network["name"] for network in networks(user)] == ["Advice"]


def test_another_file_keeps_the_earlier_reading_and_none_of_its_types(page, user):
    start(page, edges=("first.json", '{"nodes": [{"id": "a", "zip": 1}, {"id": "b"}], "links": [["a", "b"]]}'))
    press(page, "Read the files")
    page.get_by_label("Type of zip").select_option("text")
    press(page, "Read again with the changes")
    expect(page.get_by_text("Looks right")).to_be_visible()
    choose_files(page, {"edges": ("second.csv", TIES)})
    press(page, "Read again with the changes")
    expect(page.get_by_text("The earlier files are kept too, as first.json.")).to_be_visible()
    assert [network["name"] for network in networks(user)] == ["second.csv", "first.json"]


def test_files_of_waves_are_put_in_order(page, user):
    start(page)
    texts = {"autumn.csv": "from,to\na,b\n", "winter.csv": TIES, "spring.csv": TIES + "a,b\n"}
    files = [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in texts.items()]
    control(page, "edges").set_input_files(files)
    press(page, "Read the files")
    expect(page.get_by_label("This is their order in time")).to_be_focused()
    press(page, "Move winter.csv earlier")
    page.get_by_label("This is their order in time").check()
    press(page, "Read the files")
    follow(page, "Looks right: continue")
    expect(page.locator("h1")).to_have_text("autumn.csv")
    expect(cells(page, "Waves")).to_have_text(["1autumn.csv51", "2winter.csv52", "3spring.csv53"])
    expect(page.get_by_role("button", name="Pajek")).to_have_count(0)
    with page.expect_download() as download:
        press(page, "GraphML")
    assert download.value.suggested_filename == "autumn.graphml"
    go(page, "#/networks", "Data")
    expect(page.get_by_text("5 nodes, 3 directed ties, 3 waves")).to_be_visible()


def test_labels_of_waves_are_put_in_order(page, user):
    start(page, edges=("ties.csv", "from,to,wave\na,b,after\nb,c,before\n"))
    press(page, "Read the files")
    expect(page.get_by_text("do not say which wave came first")).to_be_visible()
    press(page, "Move before earlier")
    press(page, "Read in this order")
    expect(page.get_by_role("heading", name="Waves, from first to last")).to_be_visible()
    assert [wave["label"] for wave in networks(user)[0]["waves"]] == ["before", "after"]


def test_a_correction_makes_a_version_that_is_linked_and_told_apart(page, user):
    first = user.upload({"edges": ("ties.csv", TIES), "nodes": ("people.csv", NODES)}, name="Class")["id"]
    user.patch(f"/v1/networks/{first}", json={"shared": True})
    go(page, f"#/networks/{first}/add", "Add to Class")
    choose_files(page, {"nodes": ("fix.csv", "id,zip\nana,7\n")})
    press(page, "Read the files")
    expect(page.get_by_label("Type of age")).to_have_count(0)
    page.get_by_label("Type of zip").select_option("text")
    press(page, "Read again with the changes")
    follow(page, "Looks right: continue")
    expect(page.locator("h1")).to_have_text("Class (version 2)")
    expect(page.locator(".eyebrow")).to_contain_text("shared with the lab")
    expect(cells(page, "Node attributes").first).to_have_text("ziptext2, 720")
    follow(page, "Class")
    expect(page.get_by_role("link", name="Class (version 2)")).to_be_visible()
    assert len(networks(user)) == 2


def test_deleting_shows_whose_jobs_would_go(page, user, other, complaints):
    network = user.upload(name="Shared")["id"]
    user.patch(f"/v1/networks/{network}", json={"shared": True})
    job, _ = other.run("statistics", network_id=network, formula="edges")
    go(page, f"#/networks/{network}", "Shared")
    for answer, status in (("Go back", 200), ("Delete their jobs too", 404)):
        press(page, "Delete")
        page.get_by_role("dialog").get_by_role("button", name="Delete").click()
        expect(page.get_by_role("dialog").get_by_role("listitem")).to_have_text(f"{other.name}: 1 job")
        assert "409" in complaints.pop()
        press(page, answer)
        expect(page.locator("h1")).to_have_text("Shared" if status == 200 else "Data")
        assert other.get(f"/v1/jobs/{job}").status_code == status


def test_a_name_of_spaces_is_not_taken(page, user):
    go(page, f"#/networks/{user.upload(name='Kept')['id']}", "Kept")
    press(page, "Rename")
    page.get_by_role("dialog").get_by_label("Name").fill("   ")
    press(page, "Save")
    expect(page.get_by_role("dialog").locator("input:invalid")).to_be_visible()


def test_a_surveys_sizes_are_shown_and_its_population_may_have_points(page, user):
    follow(page, "Upload a survey")
    choose_files(
        page,
        {"counts": ("c.csv", "NURSES,TWINS\n1,2\n3,0\n"), "groups": ("g.csv", "group,size\nnurses,3000\ntwins,\n")},
    )
    control(page, "population_size").fill("250.000")
    press(page, "Read the files")
    expect(cells(page, "Groups")).to_have_text(["nurses3,0004", "twinsUnknown2"])
    assert user.json("/v1/surveys")["items"][0]["population_size"] == 250_000
