"""rdata's parser, which remembers what it has parsed.

A statnet network has some twenty R objects for each tie, and nearly all of them repeat an earlier one byte for byte.
"""

import re
import struct
from functools import cached_property
from typing import Any

from bs4.dammit import UnicodeDammit
from rdata.parser import RObject, RObjectType
from rdata.parser._ascii import ParserASCII
from rdata.parser._parser import Parser
from rdata.parser._xdr import ParserXDR

KEY_BYTES, MOST_BYTES = 16, 1024
MARKED_ENCODINGS = {4: "windows-1252", 8: "utf-8"}


def parse_r_data(data: bytes, constructors: Any, encoding: str | None) -> RObject:
    """With all text in UTF-8. Text that is not marked is in `encoding`, or else in that which the file names."""
    body = data[5 * data.startswith(b"RD") + 2 :]
    kind = _RememberingParser if re.match(rb"(RDX.\n)?X", data) else _TextParser
    parser = kind(memoryview(body), expand_altrep=True, altrep_constructor_dict=constructors)
    named = parser.parse_extra_info(parser.parse_versions()).encoding
    parser.data, parser.encoding = body, encoding or named
    root = parser.parse_R_object()
    parser.check_complete()
    return root


class _RecodingParser(Parser):
    data: bytes
    encoding: str | None

    def parse_R_object(self, *arguments: Any, **named: Any) -> RObject:  # noqa: N802
        found = super().parse_R_object(*arguments, **named)
        if found.info.type == RObjectType.CHAR and found.value and not found.value.isascii():
            encoding = MARKED_ENCODINGS.get(found.info.gp & 12, self.encoding) or "utf-8"
            text = UnicodeDammit(found.value, [encoding], user_encodings=["utf-8", "windows-1252"]).unicode_markup
            found.value = (text or "").encode()
        return found


class _TextParser(_RecodingParser, ParserASCII):
    pass


class _RememberingParser(_RecodingParser, ParserXDR):
    @cached_property
    def _known(self) -> dict[bytes, tuple[bytes, RObject]]:
        return {}

    def parse_int(self) -> int:
        return struct.unpack(">i", self.file.read(4))[0]

    def parse_R_object(  # noqa: N802
        self, reference_list: list[RObject] | None = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        if reference_list is None or bytecode_rep_list is not None or info_int is not None:
            return super().parse_R_object(reference_list, bytecode_rep_list, info_int)
        start, n_references = self.file.tell(), len(reference_list)
        key = self.data[start : start + KEY_BYTES]
        if (known := self._known.get(key)) and self.data.startswith(known[0], start):
            self.file.seek(start + len(known[0]))
            return known[1]
        found = super().parse_R_object(reference_list)
        # An object that defines a symbol would define another one if it came again.
        if (end := self.file.tell()) - start <= MOST_BYTES and len(reference_list) == n_references:
            self._known[key] = self.data[start:end], found
        return found
