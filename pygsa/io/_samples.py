"""Joining a sample sheet to the data, by name."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from pygsa._messages import examples, option
from pygsa.io._numbers import is_number
from pygsa.io._sample_names import names_within
from pygsa.io._table import Table, read_table, typed
from pygsa.io.columns import SAMPLE_COLUMNS, plain_name
from pygsa.io.text import WORKBOOK_SUFFIXES, FilePath, suffix_of
from pygsa.record import mention, warn
from pygsa.sets.identifiers import as_identifiers


class SampleSheet:
    """A table with a row per sample. The column that names the samples is the one that matches the data."""

    def __init__(self, source: FilePath | pd.DataFrame, decimal: str | None, unlisted: str) -> None:
        self._source, self._decimal, self._unlisted = source, decimal, unlisted
        self._table: Table | pd.DataFrame
        self._keys: Sequence[tuple[Any, pd.Index]] = []
        if isinstance(source, pd.DataFrame) or suffix_of(source) not in WORKBOOK_SUFFIXES:
            self.read_for(())

    def read_for(self, samples: Collection[str]) -> None:
        """Read it, once. A workbook waits for the data's samples, which tell its sheets apart."""
        if self._keys:
            return
        if isinstance(source := self._source, pd.DataFrame):
            self._table, self._title = source, "The sample sheet"
            columns = [(None, source.index)] * (not isinstance(source.index, pd.RangeIndex)) + list(source.items())
            self._keys = [(name, as_identifiers(values)) for name, values in columns]
        else:
            self._table, self._title = read_table(source, listing=[samples]), f"The sample sheet {source}"
            self._keys = _keys(self._table)
        if not self._keys:
            raise ValueError(f"{self._title} has no columns.")

    def matches(self, names: pd.Index) -> int:
        """How many of these names the sheet knows."""
        return max(int(names.isin(key).sum()) for _, key in self._keys)

    def find(self, names: Sequence[str] | pd.Index) -> pd.Index:
        """The sheet's name for each of these, or None. The data's name may be longer, such as a file's path."""
        return self._found(pd.Index(names, dtype=object))[1]

    def select(self, names: Sequence[str] | pd.Index) -> pd.Index:
        """Like :meth:`find`, for names that could all be samples. Refuses or reports those that the sheet lacks."""
        names = pd.Index(names, dtype=object)
        position, listed = self._found(names)
        key, unknown = self._keys[position][1], names[listed.isna()]
        unused = key[~key.isin(listed)].dropna()
        # Names that are left over on both sides are more likely misspelt than unwanted.
        refused = self._unlisted == "error" or (self._unlisted == "auto" and len(unused))
        if len(unknown) == len(names) or (len(unknown) and refused):
            raise ValueError(self._mismatch(names, unknown, unused))
        if len(unknown):
            text = (
                f"Left out {len(unknown):,} samples or columns that the sheet does not list: {examples(unknown, 20)}."
            )
            warn("unlisted_samples", text, count=len(unknown))
        if (renamed := listed.notna() & (listed != names)).any():
            own, given = names[renamed][0], listed[renamed][0]
            text = f"Found {renamed.sum():,} of the sheet's samples under other names, such as {given!r} as {own!r}."
            mention("sample_names", text, names=list(names[renamed]), samples=list(listed[renamed]))
        return listed

    def rows_for(self, names: pd.Index) -> pd.DataFrame:
        """The sheet's rows for names that :meth:`select` gave."""
        position = self._found(names)[0]
        table, (label, key) = self._table, self._keys[position]
        # Joining two sheets repeats a column, which is harmless where the copies agree.
        last = dict(self._keys)
        if differing := {name: None for name, cells in self._keys if name and not cells.equals(last[name])}:
            raise ValueError(f"{self._title} has several columns called {examples(differing)}. Rename them.")
        used = key.isin(names)
        if (repeated := key[key.duplicated() & used]).size:
            raise ValueError(f"{self._title} has several rows for {examples(repeated.unique())}. Keep one for each.")
        if len(unused := key[~used].dropna()):
            text = f"{self._title} lists {len(unused):,} samples that the data lacks: {examples(unused, 20)}."
            warn("absent_samples", text, count=len(unused))
        frame = self._typed(table.where(used), position) if isinstance(table, Table) else table[used]
        # The names stay as a column too, for a design to name as its sample= or block=.
        frame = frame.set_axis(key[used])
        if label and isinstance(table, Table):
            frame.insert(0, label, frame.index.to_numpy())
        return frame.loc[names]

    def _found(self, names: pd.Index) -> tuple[int, pd.Index]:
        """The position of the column that names the samples, and its name for each of these."""
        self.read_for(names)
        table = self._table
        if isinstance(table, Table) and len(table.names) == 2 and table.titles and table.names[0] in names:
            self._table = table.headless()
            self._keys = _keys(self._table)
        keys, unclear = self._keys, list[tuple[str, list[str]]]()
        listed = [names.where(names.isin(key), None) for _, key in keys]
        if not any(found.notna().all() for found in listed):
            for i, (label, key) in enumerate(keys):
                samples = key.dropna()
                # A replicate's number or a row's is found in many names, and is none of them.
                if plain_name(label) in SAMPLE_COLUMNS or (samples.is_unique and not any(map(is_number, samples))):
                    within = names_within(names.tolist(), samples.unique())
                    unclear += [(sample, held) for sample, held in within.items() if len(held) > 1]
                    if all(len(held) == 1 for held in within.values()):
                        sample_of = {name: sample for sample, [name] in within.items()}
                        listed[i] = pd.Index([sample_of.get(name) for name in names], dtype=object)
        scores = [
            (int(found.notna().sum()), bool((found == names).any()), plain_name(label) in SAMPLE_COLUMNS)
            for found, (label, _) in zip(listed, keys, strict=True)
        ]
        if unclear and not max(scores)[0]:
            raise ValueError(
                f"{self._title} has {unclear[0][0]!r}, which could be any of {examples(unclear[0][1])}. Write each "
                "sample's name in the sheet in full, as the data has it."
            )
        best = [i for i, score in enumerate(scores) if score == max(scores)]
        # Row numbers can match samples that are called 1, 2, 3 by chance.
        best = [i for i in best if keys[i][0]] or best
        places = {tuple(listed[i].get_indexer_for(keys[i][1].dropna())) for i in best if max(scores)[0] and best[1:]}
        if len(places) > 1:
            raise ValueError(
                f"{self._title} has several columns that could name the samples: {examples(keys[i][0] for i in best)}. "
                "Call the right one 'sample'."
            )
        return best[0], listed[best[0]]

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
