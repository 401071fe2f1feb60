"""Sending a file that is written for one request."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import IO, Any
from urllib.parse import quote

from anyio import to_thread
from fastapi import Response
from fastapi.responses import StreamingResponse

from app.api.context import Services

WRITING = "Writing the file {}. Try another format."


async def download(
    services: Services, name: str, media_type: str, write: Callable[..., None], *arguments: Any
) -> Response:
    """The file that `write(*arguments, path)` makes in the sandbox."""

    def written() -> IO[bytes]:
        # The open file outlives its folder, so that nothing is left behind if the client goes away.
        with services.store.files.scratch() as scratch:
            services.sandbox.call(write, *arguments, scratch / name, failure=WRITING)
            return (scratch / name).open("rb")

    file = await to_thread.run_sync(written, limiter=services.sandboxed)
    headers = {**attachment(name), "Content-Length": str(os.fstat(file.fileno()).st_size)}
    return StreamingResponse(_chunks(file), headers=headers, media_type=media_type)


def attachment(name: str) -> dict[str, str]:
    """RFC 6266: the name in ASCII, and in full if that differs."""
    plain = re.sub(r"[^\w .,()+-]", "_", name, flags=re.ASCII)
    full = "" if plain == name else f"; filename*=UTF-8''{quote(name, safe='')}"
    return {"Content-Disposition": f'attachment; filename="{plain}"{full}'}


def file_name(text: str, most: int = 60) -> str:
    """A user's text as the name of a file: its last letters, with their marks, and its harmless signs. May be empty."""
    kept = (one if unicodedata.category(one)[0] in "LMN" or one in " .,()+-" else "_" for one in text)
    return unicodedata.normalize("NFC", "".join(kept))[-most:].strip(" .")


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(1 << 20):
            yield chunk
