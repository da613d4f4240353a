"""Parsing R's files with rdata, whose parser stops at parts of the format that functions and environments use.

Those parts hold no data, so they are only stepped over. "R Internals" describes the format.
"""

import bz2
import lzma
import struct
import warnings
import zlib
from typing import Any

import zstandard
from rdata import parser
from rdata.parser import RObject, RObjectInfo
from rdata.parser import RObjectType as Type
from rdata.parser._xdr import ParserXDR

_ALTREP = {**parser.DEFAULT_ALTREP_MAP, b"wrap_list": parser.DEFAULT_ALTREP_MAP[b"wrap_real"]}
_UNPACK = {
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
    b"\x28\xb5\x2f\xfd": lambda data: (
        zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress(data)
    ),
}
_PAIR, _CALL, _BYTECODE, _WEAK_REFERENCE, _RAW = 2, 6, 21, 23, 24
_WITH_ATTRIBUTES, _REPEAT, _REPEATED = (239, 240), 243, 244
#: Persistent objects and packages, which are saved by name; the base namespace and a promise's missing value.
_NAMED, _MARKS = (247, 248), (250, 252)
_HAS_ATTRIBUTES, _HAS_TAG = 1 << 9, 1 << 10
_NULL = RObject(RObjectInfo(Type.NILVALUE, False, False, False, 0, 0), None, None)


def parse_bytes(data: bytes, source: str) -> parser.RData:
    """What ``saveRDS``, ``save`` or ``serialize`` wrote."""
    try:
        data = next((unpack(data) for magic, unpack in _UNPACK.items() if data.startswith(magic)), data)
        with warnings.catch_warnings():
            # The content says which kind of file it is, whatever its name.
            warnings.filterwarnings("ignore", "Wrong extension|Tag not implemented")
            start = 5 * data.startswith((b"RDX2\n", b"RDX3\n"))
            if not data.startswith(b"X\n", start):  # Saved with ascii=TRUE.
                return parser.parse_data(data, altrep_constructor_dict=_ALTREP, extension=".rds")
            return _Parser(
                memoryview(data)[start + 2 :], expand_altrep=True, altrep_constructor_dict=_ALTREP
            ).parse_all()
    except (KeyError, RecursionError) as error:
        raise ValueError(
            f"{source} holds something that only R can open ({error}). In R, save the matrix or list alone with "
            "saveRDS(), after as.matrix() or as.data.frame()."
        ) from None
    except (
        *(AssertionError, EOFError, IndexError, MemoryError, NotImplementedError, OSError, ValueError),
        *(struct.error, lzma.LZMAError, zlib.error, zstandard.ZstdError),
    ) as error:
        raise ValueError(
            f"{source} cannot be read as an R object ({str(error) or type(error).__name__}). It is truncated, "
            "damaged or of another kind: copy or save it again."
        ) from None


class _Parser(ParserXDR):
    def parse_int(self) -> int:
        return int(struct.unpack(">i", self.file.read(4))[0])

    def parse_string(self, length: int) -> bytes:
        if len(text := self.file.read(length)) != length:
            raise EOFError("it ends early")
        return text

    def _parse_array_values(self, dtype: Any, length: int) -> Any:
        if len(values := super()._parse_array_values(dtype, length)) != length:
            raise EOFError("it ends early")
        return values

    def _next_flags(self) -> int:
        flags = self.parse_int()
        self.file.seek(-4, 1)
        return flags

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: Any = None
    ) -> RObject:
        references = [] if reference_list is None else reference_list
        kind = self._next_flags() & 255
        if kind == _PAIR:
            return self._pairs(references)
        if kind not in (_BYTECODE, _WEAK_REFERENCE, _RAW, *_NAMED, *_MARKS):
            return super().parse_R_object(references)
        flags = self.parse_int()
        if kind == _RAW:
            self.parse_string(self.parse_int())
        elif kind == _BYTECODE:
            self.parse_int()
            self._skip_bytecode(references)
        elif kind in _NAMED:
            self.parse_int()
            self._parse_vector_value(references)
        if kind in (_WEAK_REFERENCE, *_NAMED):
            references.append(_NULL)
        if flags & _HAS_ATTRIBUTES:
            self.parse_R_object(references)
        return _NULL

    def _pairs(self, references: list[RObject]) -> RObject:
        """A linked list, in a loop: by recursion, a workspace of some hundred objects would be too deep."""
        links = []
        while self._next_flags() & 255 == _PAIR:
            flags = self.parse_int()
            parts = (flags & _HAS_ATTRIBUTES, flags & _HAS_TAG, True)
            links.append([self.parse_R_object(references) if present else None for present in parts])
        rest = self.parse_R_object(references)
        for attributes, tag, value in reversed(links):
            info = RObjectInfo(Type.LIST, False, attributes is not None, tag is not None, 0, 0)
            rest = RObject(info, (value, rest), attributes, tag)
        return rest

    def _skip_bytecode(self, references: list[RObject]) -> None:
        """rdata recurses along a call's arguments, and so fails on a function that lists a thousand genes."""
        self.parse_R_object(references)
        for _ in range(self.parse_int()):
            if (kind := self.parse_int()) == _BYTECODE:
                self._skip_bytecode(references)
            else:
                self._skip_constant(kind, references)

    def _skip_constant(self, kind: int, references: list[RObject]) -> None:
        while kind in (_PAIR, _CALL, _REPEATED, *_WITH_ATTRIBUTES):
            if kind == _REPEATED:
                _, kind = self.parse_int(), self.parse_int()
            for _ in range(1 + (kind in _WITH_ATTRIBUTES)):
                self.parse_R_object(references)
            self._skip_constant(self.parse_int(), references)
            kind = self.parse_int()
        if kind == _REPEAT:
            self.parse_int()
        else:
            self.parse_R_object(references)
