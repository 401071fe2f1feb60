"""rdata's parser, which remembers what it has parsed.

A statnet network has some twenty R objects for each tie, and nearly all of them repeat an earlier one byte for byte.
"""

import re
import struct
from typing import Any

from rdata.parser import RObject, parse_data
from rdata.parser._xdr import ParserXDR

KEY_BYTES, MOST_BYTES = 16, 1024


def parse_r_data(data: bytes, constructors: Any) -> RObject:
    if header := re.match(rb"(RDX[23]\n)?X\n", data):
        parser = _RememberingParser(data[header.end() :], constructors)
        root = parser.parse_all().object
        parser.check_complete()
        return root
    return parse_data(data, altrep_constructor_dict=constructors).object


class _RememberingParser(ParserXDR):
    def __init__(self, data: bytes, constructors: Any) -> None:
        super().__init__(memoryview(data), expand_altrep=True, altrep_constructor_dict=constructors)
        self._data = data
        self._known: dict[bytes, tuple[bytes, RObject]] = {}

    def parse_int(self) -> int:
        return struct.unpack(">i", self.file.read(4))[0]

    def parse_R_object(  # noqa: N802
        self, reference_list: list[RObject] | None = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        if reference_list is None or bytecode_rep_list is not None or info_int is not None:
            return super().parse_R_object(reference_list, bytecode_rep_list, info_int)
        start, n_references = self.file.tell(), len(reference_list)
        key = self._data[start : start + KEY_BYTES]
        if (known := self._known.get(key)) and self._data.startswith(known[0], start):
            self.file.seek(start + len(known[0]))
            return known[1]
        found = super().parse_R_object(reference_list)
        # An object that defines a symbol would define another one if it came again.
        if (end := self.file.tell()) - start <= MOST_BYTES and len(reference_list) == n_references:
            self._known[key] = self._data[start:end], found
        return found
