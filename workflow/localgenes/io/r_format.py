"""R's file format. rdata parses it; this adds what real objects hold and rdata stops at.

The layout of each type is that of `ReadItem` and `ReadBC` in R's serialize.c.
"""

import io
import struct
import warnings
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import rdata
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectInfo, RObjectType
from rdata.parser._parser import get_altrep_name
from rdata.parser._xdr import ParserXDR
from smart_open.compression import compression_wrapper

from localgenes.errors import InputError

# R does not tell the compression by the file's name, and GEO gzips such files once more.
_COMPRESSIONS = {
    b"\x1f\x8b": ".gz",
    b"BZh": ".bz2",
    b"\xfd7zXZ": ".xz",
    b"\x28\xb5\x2f\xfd": ".zst",
}
_WEAK_REFERENCE, _RAW, _BYTECODE = 23, 24, 21
_PERSISTENT, _PACKAGE, _BASE_NAMESPACE, _UNBOUND = 247, 248, 250, 252
_REPEATED, _FIRST_OF_REPEATED = 243, 244
_CALLS, _CALLS_WITH_ATTRIBUTES = (2, 6), (239, 240)
_SKIPPED = {_WEAK_REFERENCE, _RAW, _BYTECODE, _PERSISTENT, _PACKAGE, _BASE_NAMESPACE, _UNBOUND}
_HAS_ATTRIBUTES = 1 << 9


class _Parser(ParserXDR):
    """Reads from a stream, and gives NULL for what cannot be data."""

    def __init__(self, file: Any) -> None:
        super().__init__(
            memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
        )
        self.file = file
        self.flags: int | None = None  # read here, and then given to rdata

    def parse_int(self) -> int:
        if self.flags is not None:
            flags, self.flags = self.flags, None
            return flags
        if len(word := self.file.read(4)) < 4:
            raise EOFError("the file ends early")
        return struct.unpack(">i", word)[0]

    def expand_altrep_to_object(self, info: RObject, state: RObject) -> tuple[RObjectInfo, Any]:
        name = get_altrep_name(info)
        constructor = DEFAULT_ALTREP_MAP.get(b"wrap_real" if name.startswith(b"wrap_") else name)
        return constructor(state) if constructor else (_empty().info, None)

    def parse_R_object(self, reference_list: Any = None, *_: Any, **__: Any) -> RObject:
        references = [] if reference_list is None else reference_list
        flags = self.parse_int()
        if (kind := flags & 0xFF) not in _SKIPPED:
            self.flags = flags
            return super().parse_R_object(references)
        if kind == _RAW:
            self.file.read(self.parse_int())
        elif kind == _BYTECODE:
            self.parse_int()
            self._skip_bytecode(references)
        elif kind in (_PERSISTENT, _PACKAGE):
            self.parse_int()
            self._parse_vector_value(references)
        if kind in (_WEAK_REFERENCE, _PERSISTENT, _PACKAGE):
            references.append(_empty())
        if flags & _HAS_ATTRIBUTES:
            self.parse_R_object(references)
        return _empty()

    def _skip_bytecode(self, references: list[RObject]) -> None:
        self.parse_R_object(references)
        for _ in range(self.parse_int()):
            if (kind := self.parse_int()) == _BYTECODE:
                self._skip_bytecode(references)
            else:
                self._skip_call(kind, references)

    def _skip_call(self, kind: int, references: list[RObject]) -> None:
        while kind in (_FIRST_OF_REPEATED, *_CALLS, *_CALLS_WITH_ATTRIBUTES):
            if kind == _FIRST_OF_REPEATED:
                self.parse_int()
                kind = self.parse_int()
            if kind in _CALLS_WITH_ATTRIBUTES:
                self.parse_R_object(references)
            self.parse_R_object(references)
            self._skip_call(self.parse_int(), references)
            kind = self.parse_int()
        if kind == _REPEATED:
            self.parse_int()
        else:
            self.parse_R_object(references)


def _empty() -> RObject:
    return RObject(RObjectInfo(RObjectType.NILVALUE, False, False, False, 0, 0), None, None)


def parse_r_file(path: Path) -> RObject:
    """The object in an .rds file, or the pairlist of a workspace's objects."""
    with ExitStack() as files, warnings.catch_warnings(action="ignore"):
        file: Any = files.enter_context(path.open("rb"))
        while packed := [
            own for start, own in _COMPRESSIONS.items() if file.peek(5).startswith(start)
        ]:
            unpacked = files.enter_context(compression_wrapper(file, "rb", packed[0], path.name))
            file = io.BufferedReader(unpacked, 1 << 16)
        if file.peek(2).startswith(b"RD"):
            file.read(5)
        if (encoding := file.read(2)) not in (b"X\n", b"A\n", b"A\r", b"B\n"):
            raise InputError(
                "this is not a file of saveRDS or save. Download it again, or save it with saveRDS."
            )
        try:
            if encoding == b"X\n":
                return _Parser(file).parse_all().object
            return rdata.parser.parse_data(encoding + file.read()).object
        except (NotImplementedError, RecursionError) as error:
            raise InputError(
                f"it holds something that only R can read ({error}). In R, save the counts and "
                "the metadata alone: saveRDS(CreateSeuratObject(counts, meta.data = cells), file)."
            ) from error
