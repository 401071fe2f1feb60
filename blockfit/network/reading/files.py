"""Files as bytes: unpacked within the limits, and decoded."""

import bz2
import gc
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from blockfit.errors import BlockfitError, InputError
from blockfit.network.reading.options import Reading

COMPRESSIONS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
ZIP = b"PK\x03\x04"
DOCUMENT_PARTS = {"[Content_Types].xml", "xl/workbook.xml", "mimetype", "format.npy"}
MAX_DEPTH = 3
MAX_MEMBERS = 1000


class File(NamedTuple):
    name: str
    data: bytes


def open_files(path: Path, reading: Reading) -> list[File]:
    """The file, or the files that it packs."""
    try:
        reading.spend(path.name, path.stat().st_size)
        files = _unpacked(File(path.name, path.read_bytes()), reading, depth=0)
    except OSError as error:
        raise InputError(f"{path.name}: cannot be opened ({error.strerror}). Check the path.") from None
    if not files:
        raise InputError(f"{path.name}: the archive is empty. Pack it again.")
    return files


def utf8(file: File, reading: Reading) -> bytes:
    """The file's text in UTF-8, with Unix line ends."""
    data, encoding = file.data, reading.options.encoding
    if encoding or not data.isascii():
        from bs4.dammit import EncodingDetector, UnicodeDammit

        declared = EncodingDetector.find_declared_encoding(data) or "utf-8"
        text = UnicodeDammit(data, [encoding] if encoding else [], user_encodings=["utf-8", declared, "windows-1252"])
        if text.original_encoding != (encoding or "utf-8").lower():
            reading.note(file.name, f"read as {text.original_encoding} text. If letters look wrong, set `encoding`.")
        data = (text.unicode_markup or "").replace("\ufeff", "").encode(errors="replace")
    if b"\0" in data:
        row = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise InputError(
            f"{file.name}, row {row}: there is a NUL character, so this is neither plain text nor a known format. "
            "Save it as CSV in UTF-8, or set `encoding`."
        )
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


@contextmanager
def parsing(origin: str, kind: str) -> Iterator[None]:
    """Blame the file for whatever a library raises while it parses: each has its own exceptions, and some panic."""
    # Parsers make millions of objects and no garbage: collecting would take half their time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    except (BlockfitError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error) or type(error).__name__
        cause = re.sub(r"^Error at \S+ ", "", cause).partition("\n")[0][:200]
        raise InputError(f"{origin}: cannot be read as {kind} ({cause}). Save or export it again.") from error
    finally:
        if collecting:
            gc.enable()


def _unpacked(file: File, reading: Reading, depth: int) -> list[File]:
    opener = next((opener for magic, opener in COMPRESSIONS.items() if re.match(magic, file.data)), None)
    if not opener and not file.data.startswith(ZIP):
        return [file]
    if depth == MAX_DEPTH:
        raise InputError(f"{file.name}: archives are nested too deeply. Unpack it first.")
    reading.bytes_read -= len(file.data)
    with parsing(file.name, "an archive"):
        if opener:
            stream = opener(io.BytesIO(file.data))
            # Seeking measures the content without holding it.
            reading.spend(file.name, stream.seek(reading.bytes_left + 1))
            stream.seek(0)
            inner = [File(file.name, stream.read())]
        else:
            archive = zipfile.ZipFile(io.BytesIO(file.data))
            members = _members(file.name, archive, reading)
            _check_directory(archive, file.data)
            if DOCUMENT_PARTS & set(archive.namelist()):
                if damaged := archive.testzip():  # calamine does not finish every part, and so misses its checksum
                    raise zipfile.BadZipFile(f"its part {damaged} is damaged")
                return [file]
            inner = [File(PurePosixPath(one.filename).name, archive.open(one).read(one.file_size)) for one in members]
    return [found for one in inner for found in _unpacked(one, reading, depth + 1)]


def _check_directory(archive: zipfile.ZipFile, data: bytes) -> None:
    """A damaged directory could hide a file or a sheet: zipfile checks neither its length nor, unasked, its names."""
    stated = int.from_bytes(data[data.rfind(b"PK\x05\x06") :][10:12], "little")
    if stated not in (len(archive.infolist()), 0xFFFF):
        raise zipfile.BadZipFile("its list of files is damaged")
    for member in archive.infolist():
        archive.open(member).close()


def _members(origin: str, archive: zipfile.ZipFile, reading: Reading) -> list[zipfile.ZipInfo]:
    """The files of an archive without the system's hidden ones, with wave2 before wave10."""
    if len(archive.infolist()) > MAX_MEMBERS:
        raise InputError(f"{origin}: the archive has over {MAX_MEMBERS:,} files. Pack the network's files alone.")
    if any(one.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for one in archive.infolist()):
        raise InputError(f"{origin}: the archive uses an unusual compression. Pack it as an ordinary zip file.")
    reading.spend(origin, sum(one.file_size for one in archive.infolist()))
    shown = [one for one in archive.infolist() if not re.search(r"(^|/)(\.[^./]|__MACOSX)|/$", one.filename)]
    return sorted(shown, key=lambda one: re.sub(r"\d+", lambda digits: digits[0].zfill(20), one.filename.casefold()))
