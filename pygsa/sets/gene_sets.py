"""A collection of gene sets."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import count
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import check_count, examples, option
from pygsa.record import mention, warn
from pygsa.sets.identifiers import as_identifiers
from pygsa.sets.matched import MatchedSets
from pygsa.sets.mismatch import check_overlap, coverage


class GeneSets(Mapping[str, tuple[str, ...]]):
    """An immutable mapping from set name to genes, held as one sparse incidence matrix.

    Parameters
    ----------
    sets
        The genes of each set. Names and genes become text, and a gene repeated within a set counts once.
    descriptions
        Text for any of the sets.
    source
        Where the collection comes from, such as a file or a release. Stored results and reports quote it.
    """

    def __init__(
        self, sets: Mapping[Any, Iterable[Any]], descriptions: Mapping[Any, str] | None = None, *, source: str = ""
    ) -> None:
        for name, genes in sets.items():
            if isinstance(genes, str) or not isinstance(genes, Iterable):
                raise ValueError(f"The set {name!r} must be a list of genes, not {genes!r}. Write [{genes!r}].")
        # Each spelling is numbered as it first comes, so a reader can hand over one set's genes at a time.
        numbers: dict[Any, int] = defaultdict(count().__next__)
        try:
            members = [np.fromiter(map(numbers.__getitem__, genes), np.int32) for genes in sets.values()]
        except TypeError as error:
            raise ValueError(f"Each set must be a flat list of genes, as text or numbers ({error}).") from None
        spellings, ends = np.concatenate([np.empty(0, np.int32), *members]), np.cumsum([0, *map(len, members)])
        codes, identifiers = pd.factorize(as_identifiers(list(numbers)))
        columns = np.append(codes, -1).astype(np.int32).take(spellings)
        named = np.flatnonzero(columns >= 0)
        entries = (np.ones(len(named), bool), columns.take(named), np.searchsorted(named, ends).astype(np.int32))
        # Converting between row and column order sorts each set's members in linear time.
        pairs = sparse.csr_array(entries, (len(sets), len(identifiers))).tocsc()
        self._hold(list(sets), identifiers, pairs, [(descriptions or {}).get(name, "") for name in sets], source)

    def _hold(
        self, names: Iterable[Any], genes: Iterable[str], incidence: Any, descriptions: Iterable[str], source: str
    ) -> None:
        self._names = pd.Index([str(name) for name in names], dtype=object)
        if self._names.has_duplicates:
            repeated = examples(self._names[self._names.duplicated()].unique())
            raise ValueError(f"Set names must be unique, but {repeated} stand more than once. Rename them.")
        self._genes = pd.Index(genes, dtype=object)
        self._incidence = sparse.csr_array(incidence, dtype=bool)
        self._incidence.sum_duplicates()
        self._descriptions = np.array([text if isinstance(text, str) else "" for text in descriptions], dtype=object)
        self._source = source

    @staticmethod
    def from_incidence(
        names: Iterable[Any],
        genes: Iterable[str],
        incidence: Any,
        descriptions: Iterable[str] | None = None,
        *,
        source: str = "",
    ) -> "GeneSets":
        """From a sets × genes matrix that is non-zero at members."""
        sets, names = object.__new__(GeneSets), list(names)
        texts = [""] * len(names) if descriptions is None else descriptions
        sets._hold(names, genes, sparse.csr_array(incidence) != 0, texts, source)
        return sets

    @staticmethod
    def from_frame(frame: pd.DataFrame, *, name: str = "source", gene: str = "target") -> "GeneSets":
        """From a table with a row per set and gene. The default columns are decoupler's."""
        if name not in frame or gene not in frame:
            raise ValueError(
                f"A table of gene sets needs the columns {name!r} and {gene!r}, but has {examples(frame.columns, 10)}. "
                "Rename them, or use GeneSets.from_frame(frame, name=..., gene=...)."
            )
        return GeneSets(frame.groupby(name, sort=False, observed=True)[gene].agg(list).to_dict())

    @property
    def names(self) -> pd.Index:
        """The sets' names, in order."""
        return self._names

    @property
    def genes(self) -> pd.Index:
        """The genes that the columns of :attr:`incidence` stand for."""
        return self._genes

    @property
    def incidence(self) -> sparse.csr_array:
        """A copy of the Boolean sets × genes matrix."""
        return self._incidence.copy()

    @property
    def descriptions(self) -> Mapping[str, str]:
        """Each set's text, which may be empty."""
        return MappingProxyType(self._description_of)

    @property
    def source(self) -> str:
        """Where the collection comes from."""
        return self._source

    @property
    def sizes(self) -> pd.Series:
        """Each set's gene count, measured or not."""
        return pd.Series(np.diff(self._incidence.indptr), index=self._names, name="size")

    @cached_property
    def digest(self) -> str:
        """A fingerprint of the names and members, whatever their order."""
        # A sum of gene hashes, which wraps around, does not depend on the order of a set's genes.
        members = self._incidence.astype(np.uint64) @ pd.util.hash_array(self._genes.to_numpy())
        per_set = pd.util.hash_array(members) ^ pd.util.hash_array(self._names.to_numpy())
        return hashlib.sha256(np.sort(per_set).astype("<u8").tobytes()).hexdigest()[:16]

    def subset(self, names: Iterable[str]) -> "GeneSets":
        """The named sets, in that order."""
        wanted = pd.Index(list(names), dtype=object)
        rows = self._names.get_indexer(wanted)
        if (rows < 0).any():
            raise ValueError(
                f"There is no set called {examples(wanted[rows < 0])}. Sets are named like {examples(self)}."
            )
        return self.from_incidence(
            wanted, self._genes, self._incidence[rows], self._descriptions[rows], source=self._source
        )

    def to_frame(self) -> pd.DataFrame:
        """A row per set and gene, in decoupler's columns ``source`` and ``target``."""
        rows, columns = self._incidence.nonzero()
        return pd.DataFrame({"source": self._names[rows], "target": self._genes[columns]})

    def match(
        self, genes: pd.Index, min_size: int = 1, max_size: int | None = None, *, var: pd.DataFrame | None = None
    ) -> MatchedSets:
        """The sets over these distinct genes, filtered by size afterwards. ``var`` helps to explain a poor match."""
        check_count("min_size", min_size, minimum=0)
        if max_size is not None:
            check_count(f"max_size (with {option('min_size', min_size)})", max_size, minimum=max(min_size, 1))
        positions = genes.get_indexer(self._genes).astype(np.int32)
        columns = positions.take(self._incidence.indices)
        measured = np.flatnonzero(columns >= 0)
        ends = np.searchsorted(measured, self._incidence.indptr).astype(np.int32)
        sizes = np.diff(ends)
        kept = np.flatnonzero((sizes >= max(min_size, 1)) & (sizes <= (len(genes) if max_size is None else max_size)))
        shared = int(np.count_nonzero(positions >= 0))
        if len(self):
            check_overlap(self._genes, genes, shared, var)
        entries = (np.ones(ends[-1], bool), columns.take(measured), ends)
        everything = sparse.csr_array(entries, (len(self), len(genes)))
        limits = f"{min_size} or more" if max_size is None else f"{min_size} to {max_size}"
        summary = (
            f"{shared:,} of {len(genes):,} genes are in a set. Testing {len(kept):,} of {len(self):,} "
            f"sets; dropped {len(self) - len(kept):,} that do not have {limits} measured genes."
        )
        if len(kept):
            mention("matched", summary, genes=shared, tested=len(kept))
        else:
            warn("no_sets", f"{summary} Change min_size or max_size to test them.")
        matched = MatchedSets(self._names.to_numpy(), self._descriptions, genes, everything, self)
        return matched if len(kept) == len(self) else matched.take(kept)

    def coverage(self, data: Any, *, gene_symbols: str | None = None) -> pd.DataFrame:
        """For each set, how many of its genes the data has, and which it lacks."""
        return coverage(self._names, self._genes, self._incidence, data, gene_symbols)

    @cached_property
    def _description_of(self) -> dict[str, str]:
        return dict(zip(self._names, self._descriptions, strict=True))

    def __getitem__(self, name: str) -> tuple[str, ...]:
        row = self._names.get_loc(name)
        start, stop = self._incidence.indptr[row : row + 2]
        return tuple(self._genes.to_numpy()[self._incidence.indices[start:stop]])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        origin = f" from {self._source}" if self._source else ""
        return f"<{type(self).__name__}: {len(self):,} sets over {len(self._genes):,} genes{origin}>"
