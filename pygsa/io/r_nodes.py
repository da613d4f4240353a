"""R's saved objects, read on demand from rdata's parse tree.

rdata's own converter turns named lists into dicts, which loses repeated names, and it converts everything, so that one
function in an object's metadata could stop the read.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from rdata import conversion, parser
from rdata.parser import RObjectType as Type

from pygsa.io._r_parser import parse_bytes

_NUMBERS = (Type.REAL, Type.INT, Type.LGL)


def parse(data: bytes, source: str) -> "Node":
    """The object that ``saveRDS`` or ``serialize`` wrote, or the named list of those that ``save`` did."""
    parsed = parse_bytes(data, source)
    return Node(parsed.object, parsed.extra.encoding)


@dataclass(frozen=True)
class Node:
    """One R value."""

    _given: parser.RObject
    _encoding: str | None

    @property
    def _object(self) -> parser.RObject:
        return self._given.referenced_object or self._given

    @cached_property
    def attributes(self) -> dict[str, "Node"]:
        """Its attributes, which for an S4 object are its slots. Those that are NULL are left out."""
        pairs = self._pairs(self._object.attributes)
        # R stores a slot that is NULL as a special symbol.
        return {name: node for name, node in pairs if node._object.info.type not in (Type.SYM, Type.NILVALUE)}

    @property
    def classes(self) -> list[str]:
        return list(self.attributes["class"].vector()) if "class" in self.attributes else []

    @property
    def is_null(self) -> bool:
        return self._object.info.type is Type.NILVALUE

    @property
    def is_numbers(self) -> bool:
        return self._object.info.type in _NUMBERS and "levels" not in self.attributes

    @property
    def is_atomic(self) -> bool:
        return self._object.info.type in (*_NUMBERS, Type.STR)

    @cached_property
    def items(self) -> list[tuple[str | None, "Node"]]:
        """The names and elements of a list or an environment. Anything else has none."""
        kind, value = self._object.info.type, self._object.value
        if kind is Type.VEC:
            names = self.attributes["names"].vector() if "names" in self.attributes else [None] * len(value)
            return [(name, Node(item, self._encoding)) for name, item in zip(names, value, strict=True)]
        if kind is Type.ENV:
            return [pair for chain in (value.frame, *(value.hash_table.value or ())) for pair in self._pairs(chain)]
        return list(self._pairs(self._object))

    def find(self, *path: str) -> "Node | None":
        """What these slots or elements lead to, if they exist."""
        node = self.attributes.get(path[0]) or dict(self.items).get(path[0])
        if node is None or node.is_null:
            return None
        return node.find(*path[1:]) if path[1:] else node

    def vector(self) -> Any:
        """An atomic vector as a flat array, or a factor as a Categorical. NA is NaN, or ``None`` in text."""
        value = self._object.value
        if self._object.info.type is Type.STR:
            return np.array([self._text(char) for char in value], dtype=object)
        if "levels" in self.attributes:
            levels = self.attributes["levels"].vector()
            # The added level stands for NA.
            values = np.array([*levels, None], dtype=object)[np.ma.filled(value, len(levels) + 1) - 1]
            return pd.Categorical(values, levels[pd.notna(levels)], ordered="ordered" in self.classes)
        if value.dtype.kind == "f":
            # R's NA is a signalling NaN, on which NumPy warns.
            return np.where(np.isnan(value), np.nan, value)
        if not np.ma.is_masked(value):
            return np.array(value)
        if value.dtype.kind == "b":
            return pd.arrays.BooleanArray(np.array(value), np.ma.getmaskarray(value))
        return value.astype(float).filled(np.nan)

    def _pairs(self, link: parser.RObject | None) -> Iterator[tuple[str, "Node"]]:
        while link is not None and link.info.type is Type.LIST and link.tag is not None:
            yield str(self._text(Node(link.tag, None)._object.value)), Node(link.value[0], self._encoding)
            link = link.value[1]

    def _text(self, char: parser.RObject) -> Any:
        return conversion.convert_char(char, default_encoding=self._encoding or "utf-8")
