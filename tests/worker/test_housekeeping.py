import os

import pytest

from worker.sweeper import keep_house


@pytest.mark.suite_on("embedded")
def test_only_old_files_that_no_row_names_are_removed(lab):
    files = lab.store.files
    network, (job, _) = lab.client.upload()["id"], lab.client.run("drill")
    needed = [files.networks / network, *(files.jobs / job).iterdir()]
    strays = [files.networks / "n0", files.jobs / "j0", files.jobs / job / "a0", files.tmp / "cut-short"]
    in_progress = [files.networks / "n1", files.tmp / "being-written"]
    for folder in [*strays, *in_progress]:
        folder.mkdir()
    for folder in [*strays, *needed, files.jobs / job]:
        os.utime(folder, (0, 0))
    keep_house(lab.store)
    assert [folder for folder in [*needed, *strays, *in_progress] if folder.exists()] == [*needed, *in_progress]
