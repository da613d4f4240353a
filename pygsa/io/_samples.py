"""Joining a sample sheet to the data, by name."""

import re

import pandas as pd

from pygsa._messages import examples, option
from pygsa.io._table import Table, read_table, typed
from pygsa.io.columns import SAMPLE_COLUMNS, plain_name
from pygsa.io.text import FilePath
from pygsa.record import warn
from pygsa.sets.identifiers import as_identifiers


class SampleSheet:
    """A table with a row per sample. The column that names the samples is the one that matches the data."""

    def __init__(self, source: FilePath | pd.DataFrame, decimal: str | None) -> None:
        self._decimal = decimal
        self._table: Table | pd.DataFrame
        if isinstance(source, pd.DataFrame):
            self._table, self._title = source, "The sample sheet"
            columns = [(None, source.index)] * (not isinstance(source.index, pd.RangeIndex)) + list(source.items())
            self._keys = [(name, as_identifiers(values)) for name, values in columns]
        else:
            self._table, self._title = read_table(source), f"The sample sheet {source}"
            self._keys = _keys(self._table)
        if not self._keys:
            raise ValueError(f"{self._title} has no columns.")

    def matches(self, names: pd.Index) -> int:
        """How many of these names the sheet knows."""
        return max(int(names.isin(key).sum()) for _, key in self._keys)

    def rows_for(self, names: pd.Index, drop: bool) -> pd.DataFrame:
        """The sheet's rows in the order of ``names``. Names that have none are an error, unless ``drop``."""
        table, keys = self._table, self._keys
        if isinstance(table, Table) and len(table.names) == 2 and table.titles and table.names[0] in names:
            keys = _keys(table := table.headless())
        position = self._naming_column(keys, names)
        label, key = keys[position]
        # Joining two sheets repeats a column, which is harmless where the copies agree.
        last = dict(keys)
        if differing := {name: None for name, cells in keys if name and not cells.equals(last[name])}:
            raise ValueError(f"{self._title} has several columns called {examples(differing)}. Rename them.")
        if (repeated := key[key.duplicated() & key.isin(names)]).size:
            raise ValueError(f"{self._title} has several rows for {examples(repeated.unique())}. Keep one for each.")
        unknown, unused = names[~names.isin(key)], key[~key.isin(names)].dropna()
        if len(unknown) == len(names) or (len(unknown) and not drop):
            raise ValueError(self._mismatch(names, unknown, unused))
        if len(unknown):
            warn(
                "unlisted_samples",
                f"Left out {len(unknown):,} samples that the sheet does not list: {examples(unknown, 20)}.",
            )
        if len(unused):
            warn(
                "absent_samples",
                f"{self._title} lists {len(unused):,} samples that the data lacks: {examples(unused, 20)}.",
            )
        used = key.isin(names)
        frame = self._typed(table.where(used), position) if isinstance(table, Table) else table[used]
        # The names stay as a column too, for a design to name as its sample= or block=.
        frame = frame.set_axis(key[used])
        if label and isinstance(table, Table):
            frame.insert(0, label, frame.index.to_numpy())
        return frame.loc[names[names.isin(key)]]

    def _naming_column(self, keys: list[tuple[str | None, pd.Index]], names: pd.Index) -> int:
        found = [(int(names.isin(key).sum()), plain_name(label) in SAMPLE_COLUMNS) for label, key in keys]
        best = [i for i, score in enumerate(found) if score == max(found)]
        # Row numbers can match samples that are called 1, 2, 3 by chance.
        best = [i for i in best if keys[i][0]] or best
        if max(found)[0] and any(not keys[i][1].equals(keys[best[0]][1]) for i in best):
            raise ValueError(
                f"{self._title} has several columns that could name the samples: {examples(keys[i][0] for i in best)}. "
                "Call the right one 'sample'."
            )
        return best[0]

    def _typed(self, table: Table, key: int) -> pd.DataFrame:
        others = [i for i, name in enumerate(table.names) if name and name != table.names[key]]
        mark = table.decimal_mark(others, self._decimal)
        columns = {table.names[i]: typed(table.names[i], table.columns[i], mark) for i in others}
        return pd.DataFrame(columns, index=range(len(table.lines)))

    def _mismatch(self, names: pd.Index, unknown: pd.Index, unused: pd.Index) -> str:
        message = f"{self._title} has no row for {len(unknown):,} of {len(names):,} samples: {examples(unknown, 20)}."
        if len(unused):
            message += f" Its rows that match no sample are {examples(unused, 20)}."
        spelled = {_loose(name): name for name in unused}
        if near := next((name for name in unknown if _loose(name) in spelled), None):
            return f"{message} {near!r} and {spelled[_loose(near)]!r} differ only in spelling: make them the same."
        subset = (
            f", or pass {option('unlisted', 'drop')} to leave those samples out" if len(unknown) < len(names) else ""
        )
        return f"{message} Samples are joined by name: give each a row under its exact name{subset}."


def _keys(table: Table) -> list[tuple[str | None, pd.Index]]:
    return [(name, as_identifiers(cells)) for name, cells in zip(table.names, table.columns, strict=True)]


def _loose(name: str) -> str:
    """A name without what R and Excel do to it: an X in front of a digit, dots for dashes, lost zeros."""
    return re.sub(r"^x?0*(?=\d)", "", plain_name(name))
