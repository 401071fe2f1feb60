import os
import time
from contextlib import closing

import pytest

from app.errors import InvalidError
from app.sandbox import Sandbox
from app.settings import Settings


def hog():
    held = []
    while len(held) < 100:
        held.append(b"." * 10**7)
        time.sleep(0.02)


def test_a_crash_a_hang_and_a_hog_each_end_only_their_own_call():
    settings = Settings(max_job_memory_bytes="400MB")
    with closing(Sandbox(settings)) as sandbox:
        warm = sandbox.call(os.getpid)
        with pytest.raises(ValueError, match="invalid literal"):
            sandbox.call(int, "x")
        assert sandbox.call(os.getpid) == warm != os.getpid()
        with pytest.raises(InvalidError, match="crashed"):
            sandbox.call(os._exit, 1)
        with pytest.raises(InvalidError, match="more than 400 MB"):
            sandbox.call(hog)
        settings.max_upload_seconds = 0.2
        with pytest.raises(InvalidError, match="longer than"):
            sandbox.call(time.sleep, 3600)
