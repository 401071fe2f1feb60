"""Filters and cursors, on both databases."""


def every_page(client, path, **query):
    ids, cursor = [], ""
    while cursor is not None:
        page = client.json(path, limit=2, cursor=cursor, **query)
        ids, cursor = ids + [item["id"] for item in page["items"]], page["next_cursor"]
    return ids


def test_jobs_are_filtered_and_paged(lab):
    user, other = lab.client.new_user(), lab.client.new_user()
    networks = [user.upload()["id"] for _ in range(3)]
    start = user.json("/v1/me")["created_at"]
    jobs = [user.run("drill", network_id=networks[number % 2])[0] for number in range(4)]
    failed = user.ended(user.submit("drill", fault="refuse"))["id"]
    private, shared = (other.run("drill")[0] for _ in range(2))
    other.patch(f"/v1/jobs/{shared}", json={"shared": True})
    user.patch(f"/v1/jobs/{jobs[0]}", json={"shared": True})

    assert every_page(user, "/v1/jobs") == [shared, failed, *reversed(jobs)]
    assert every_page(user, "/v1/jobs", status="failed") == [failed]
    assert every_page(user, "/v1/jobs", kind="hergm") == every_page(user, "/v1/jobs", kind="\0") == []
    assert every_page(user, "/v1/jobs", network_id=networks[1]) == [jobs[3], jobs[1]]
    assert every_page(user, "/v1/jobs", network_id=networks[1], status="failed") == []
    assert every_page(user, "/v1/jobs", ids=f"{jobs[2]},{private},{failed}") == [failed, jobs[2]]
    assert every_page(user, "/v1/jobs", changed_since=start) == [*jobs[1:], failed, shared, jobs[0]]
    assert every_page(user, "/v1/jobs", changed_since=user.job(failed)["updated_at"]) == [shared, jobs[0]]
    assert every_page(user, "/v1/networks")[:3] == networks[::-1]
    other.delete(f"/v1/jobs/{shared}")
    user.delete(f"/v1/jobs/{jobs[0]}")
