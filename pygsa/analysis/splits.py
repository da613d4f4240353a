"""How the analyses of one run are told apart: by the columns in front of its table."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

#: The column that names a comparison.
CONTRAST = "contrast"
#: An analysis's name: its values in those columns, joined by ", ". ``None`` where a run has only one.
Level: TypeAlias = str | None


@dataclass(frozen=True, eq=False)
class Crossed:
    """Two columns, such as the cell type and the contrast, and each analysis's values in them."""

    columns: tuple[str, str]
    values: Mapping[str, tuple[str, str]]


#: No column, one, or two.
Split: TypeAlias = str | Crossed | None


def columns_of(by: Split) -> list[str]:
    return [] if by is None else [by] if isinstance(by, str) else list(by.columns)


def values_of(by: Split, level: Level) -> tuple[str, ...]:
    return () if level is None else by.values[level] if isinstance(by, Crossed) else (level,)


def crossed(column: str | None, pairs: list[tuple[Level, str]]) -> tuple[Split, list[str]]:
    """The split by contrast, within a column's levels if there is one, and the name of each (level, contrast)."""
    if column is None:
        return CONTRAST, [contrast for _, contrast in pairs]
    names = [f"{level}, {contrast}" for level, contrast in pairs]
    values = {name: (str(level), contrast) for name, (level, contrast) in zip(names, pairs, strict=True)}
    return Crossed((column, CONTRAST), values), names
