"""A collection of gene sets."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from itertools import count
from types import MappingProxyType
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from scipy import sparse

from pygsa._messages import check_choice, check_count, examples, option
from pygsa.record import mention, warn
from pygsa.sets.identifiers import as_identifiers
from pygsa.sets.matched import MatchedSets
from pygsa.sets.mismatch import check_overlap, coverage
from pygsa.sets.weights import checked_weights, mean_weights, split_marks, unless_plain, with_values

#: What decoupler and DoRothEA call a table's weights.
WEIGHT_COLUMNS = ("weight", "mor")
# As MSigDB and Enrichr name the two halves of a signature.
_HALF = re.compile(r"(.+)[-_. ](up|dn|down)(\.V\d+)?", re.IGNORECASE)


class GeneSets(Mapping[str, tuple[str, ...]]):
    """An immutable mapping from set name to genes, held as one sparse incidence matrix.

    Parameters
    ----------
    sets
        The genes of each set. Names and genes become text, and a gene repeated within a set counts once.
        For a signed or weighted set, give a mapping from gene to weight, or end the genes that fall with ``-``, as in
        ``["CD8A", "CD4-"]``. A weight of 0 makes no member, and a gene with several weights gets their mean. Names
        that really end in ``+`` or ``-`` are kept whole in a mapping: ``{"NAD+": 1}``.
    descriptions
        Text for any of the sets.
    source
        Where the collection comes from, such as a file or a release. Stored results and reports quote it.
    """

    _translates = True

    def __init__(
        self, sets: Mapping[Any, Iterable[Any]], descriptions: Mapping[Any, str] | None = None, *, source: str = ""
    ) -> None:
        for name, genes in sets.items():
            if isinstance(genes, str) or not isinstance(genes, Iterable):
                raise ValueError(f"The set {name!r} must be a list of genes, not {genes!r}. Write [{genes!r}].")
        genes, members = _members(sets)
        self._hold(list(sets), genes, members, [(descriptions or {}).get(name, "") for name in sets], source)

    def _hold(
        self, names: Iterable[Any], genes: Iterable[str], members: Any, descriptions: Iterable[str], source: str
    ) -> None:
        """``members`` holds weights if its type is floating, and is otherwise only non-zero at members."""
        self._names = pd.Index([str(name) for name in names], dtype=object)
        if self._names.has_duplicates:
            repeated = examples(self._names[self._names.duplicated()].unique())
            raise ValueError(f"Set names must be unique, but {repeated} stand more than once. Rename them.")
        self._genes = pd.Index(genes, dtype=object)
        self._incidence = sparse.csr_array(members, dtype=bool)
        self._incidence.sum_duplicates()
        # Its entries are in the order of the incidence matrix's.
        self._weights = unless_plain(members.sorted_indices()) if members.dtype.kind == "f" else None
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
        weighted: bool = False,
    ) -> "GeneSets":
        """From a sets × genes matrix that is non-zero at members. With ``weighted``, its values are their weights."""
        sets, names = object.__new__(GeneSets), list(names)
        texts = [""] * len(names) if descriptions is None else descriptions
        if weighted:
            members = sparse.csr_array(incidence, dtype=float, copy=True)
            members.sum_duplicates()
            members.eliminate_zeros()
            checked_weights("the matrix", members.data)
        else:
            members = sparse.csr_array(incidence) != 0
        sets._hold(names, genes, members, texts, source)
        return sets

    @staticmethod
    def from_frame(
        frame: pd.DataFrame, *, name: str = "source", gene: str = "target", weight: str | Literal[False] | None = None
    ) -> "GeneSets":
        """From a table with a row per set and gene. The default columns are decoupler's.

        ``weight`` names the column of weights, by default ``"weight"`` or ``"mor"`` where there is one. ``False``
        reads none.
        """
        if name not in frame or gene not in frame:
            raise ValueError(
                f"A table of gene sets needs the columns {name!r} and {gene!r}, but has {examples(frame.columns, 10)}. "
                "Rename them, or use GeneSets.from_frame(frame, name=..., gene=...)."
            )
        column = next((known for known in WEIGHT_COLUMNS if known in frame), False) if weight is None else weight
        if column is False:
            return GeneSets(frame.groupby(name, sort=False, observed=True)[gene].agg(list).to_dict())
        check_choice("column", column, frame.columns)
        rows, names = pd.factorize(frame[name])
        columns, genes = pd.factorize(as_identifiers(frame[gene].to_numpy(dtype=object)))
        named = (rows >= 0) & (columns >= 0)
        values = checked_weights(f"the column {column}", frame[column].to_numpy()[named])
        weights = mean_weights(rows[named], columns[named], values, (len(names), len(genes)))
        return GeneSets.from_incidence(names, genes, weights, weighted=True)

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
    def weights(self) -> sparse.csr_array:
        """A copy of the sets × genes matrix of weights. A member of a plain set weighs 1."""
        return self._incidence.astype(float) if self._weights is None else self._weights.copy()

    @property
    def weighted(self) -> bool:
        """Whether any member has a weight other than 1."""
        return self._weights is not None

    @property
    def signed(self) -> bool:
        """Whether any member has a negative weight."""
        return self._weights is not None and bool((self._weights.data < 0).any())

    def weights_of(self, name: str) -> dict[str, float]:
        """One set's genes and their weights."""
        if self._weights is None:
            return dict.fromkeys(self[name], 1.0)
        start, stop = self._weights.indptr[self._names.get_loc(name) :][:2]
        return dict(zip(self[name], self._weights.data[start:stop].tolist(), strict=True))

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
        """A fingerprint of the names, members and weights, whatever their order."""
        # A sum of gene hashes, which wraps around, does not depend on the order of a set's genes.
        members = self._incidence.astype(np.uint64) @ pd.util.hash_array(self._genes.to_numpy())
        if self._weights is not None:
            # Each member's hash is multiplied by one of its weight, which is 1 for a weight of 1.
            factors = pd.util.hash_array(self._weights.data) - pd.util.hash_array(np.ones(1)) + np.uint64(1)
            members = with_values(self._weights, factors) @ pd.util.hash_array(self._genes.to_numpy())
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
        members = self._incidence if self._weights is None else self._weights
        return self._like(wanted, self._genes, members[rows], self._descriptions[rows])

    def unweighted(self) -> "GeneSets":
        """The same members without their weights and signs."""
        if self._weights is None:
            return self
        return self._like(self._names, self._genes, self._incidence, self._descriptions)

    def paired(self) -> "GeneSets":
        """With each pair of signatures, such as ``X_UP`` and ``X_DN``, as one signed set ``X``.

        The genes of the down half get negative weights, so up means that the whole signature is seen. Sets that have
        no partner stay as they are.
        """
        halves: dict[str, dict[int, int]] = defaultdict(dict)
        for row, name in enumerate(self._names):
            if half := _HALF.fullmatch(name):
                halves[half[1] + (half[3] or "")].setdefault(1 if half[2].lower() == "up" else -1, row)
        names, signs = self._names.to_numpy().copy(), np.zeros(len(self))
        for name, rows in halves.items():
            if len(rows) == 2:
                names[list(rows.values())] = f"{name} (up and down)" if name in self else name
                signs[list(rows.values())] = list(rows)
        if not signs.any():
            raise ValueError(f"No two sets are named like X_UP and X_DN. They are named like {examples(self)}.")
        (joined, distinct), old = pd.factorize(names), self.weights.tocoo()
        values = np.where(signs[old.row] == 0, old.data, signs[old.row] * np.abs(old.data))
        weights = mean_weights(joined[old.row], old.col, values, (len(distinct), len(self._genes)))
        return self._like(distinct, self._genes, weights, self._descriptions[np.unique(joined, return_index=True)[1]])

    def split(self) -> "GeneSets":
        """With each set that has negative weights as two plain ones, ``X_UP`` and ``X_DN``, which any test takes."""
        if not self.signed:
            return self.unweighted()
        old = self.weights.tocoo()
        down = old.data < 0
        signed = np.bincount(old.row[down], minlength=len(self)) > 0
        halves = np.union1d(2 * old.row + down, 2 * np.flatnonzero(~signed))
        names = [self._names[half // 2] + ("_UP", "_DN")[half % 2] * int(signed[half // 2]) for half in halves]
        entries = (np.ones(old.nnz, dtype=bool), (np.searchsorted(halves, 2 * old.row + down), old.col))
        members = sparse.csr_array(entries, (len(names), len(self._genes)))
        return self._like(names, self._genes, members, self._descriptions[halves // 2])

    def over(self, genes: Iterable[str], links: Any) -> "GeneSets":
        """The sets in other identifiers. ``links`` is :attr:`genes` × the new genes, non-zero where they correspond.

        Members that become one gene give it the mean of their weights.
        """
        links = sparse.csr_array(links) != 0
        if self._weights is None:
            return self._like(self._names, genes, self._incidence @ links, self._descriptions)
        weights = (self._weights @ links).multiply((self._incidence.astype(float) @ links).power(-1))
        return self._like(self._names, genes, weights, self._descriptions)

    def _like(self, names: Iterable[Any], genes: Iterable[str], members: Any, texts: Iterable[str]) -> "GeneSets":
        sets = self.from_incidence(names, genes, members, texts, source=self._source, weighted=members.dtype != bool)
        return sets._translating(self._translates)

    @property
    def translates(self) -> bool:
        """Whether tests translate the sets into the data's identifiers and species, as they do by default."""
        return self._translates

    def as_written(self) -> Self:
        """The same sets, never translated: a gene matches only under the very name that the data gives it."""
        return self._translating(False)

    def cited_as(self, source: str) -> Self:
        """The same sets with another :attr:`source`."""
        sets = copy(self)
        sets._source = source
        return sets

    def _translating(self, translates: bool) -> Self:
        sets = self if translates == self._translates else copy(self)
        sets._translates = translates
        return sets

    def to_frame(self) -> pd.DataFrame:
        """A row per set and gene, in decoupler's columns ``source``, ``target`` and, if there are any, ``weight``."""
        rows, columns = self._incidence.nonzero()
        frame = pd.DataFrame({"source": self._names[rows], "target": self._genes[columns]})
        return frame if self._weights is None else frame.assign(weight=self._weights.data)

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
        weights = None if self._weights is None else with_values(everything, self._weights.data.take(measured))
        matched = MatchedSets(
            self._names.to_numpy(), self._descriptions, genes, everything, self, unless_plain(weights)
        )
        return matched if len(kept) == len(self) else matched.take(kept)

    def coverage(self, data: Any, *, gene_symbols: str | None = None) -> pd.DataFrame:
        """For each set, how many of its genes the data has, and which it lacks."""
        return coverage(self._names, self._genes, self._incidence, data, gene_symbols, self._translates)

    @cached_property
    def _description_of(self) -> dict[str, str]:
        return dict(zip(self._names, self._descriptions, strict=True))

    def __getitem__(self, name: str) -> tuple[str, ...]:
        row = self._names.get_loc(name)
        start, stop = self._incidence.indptr[row : row + 2]
        return tuple(self._genes.to_numpy()[self._incidence.indices[start:stop]])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __eq__(self, other: object) -> bool:
        if isinstance(other, GeneSets) and (self.weighted or other.weighted):
            return self.digest == other.digest
        return super().__eq__(other)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        origin = f" from {self._source}" if self._source else ""
        kind = "weighted sets" if self.weighted else "sets"
        return f"<{type(self).__name__}: {len(self):,} {kind} over {len(self._genes):,} genes{origin}>"


def _members(sets: Mapping[Any, Iterable[Any]]) -> tuple[pd.Index, sparse.csr_array]:
    """The distinct genes, and sets × genes: weights, or Booleans where no gene has a weight or a mark."""
    # Each spelling is numbered as it first comes, so a reader can hand over one set's genes at a time.
    numbers: dict[Any, int] = defaultdict(count().__next__)
    try:
        members = [np.fromiter(map(numbers.__getitem__, genes), np.int32) for genes in sets.values()]
    except TypeError as error:
        raise ValueError(f"Each set must be a flat list of genes, as text or numbers ({error}).") from None
    listed, sizes = np.concatenate([np.empty(0, np.int32), *members]), np.array(list(map(len, members)), dtype=np.intp)
    spellings, ends = list(numbers), np.cumsum([0, *sizes])
    bare, signs = split_marks(spellings)
    given = {name: genes for name, genes in sets.items() if isinstance(genes, Mapping)}
    if given or bare != spellings:
        weights, literal = signs.take(listed), np.repeat([name in given for name in sets], sizes)
        weights[literal] = np.concatenate([[], *(checked_weights(*entry) for entry in given.items())])
        # A gene with a weight of its own keeps its whole name.
        used, listed = np.unique(listed * 2 + literal, return_inverse=True)
        codes, genes = pd.factorize(as_identifiers([(bare, spellings)[key % 2][key // 2] for key in used.tolist()]))
        rows, columns = np.repeat(np.arange(len(sets)), sizes), codes.take(listed)
        named = np.flatnonzero(columns >= 0)
        return genes, mean_weights(rows[named], columns[named], weights[named], (len(sets), len(genes)))
    codes, genes = pd.factorize(as_identifiers(spellings))
    columns = np.append(codes, -1).astype(np.int32).take(listed)
    named = np.flatnonzero(columns >= 0)
    entries = (np.ones(len(named), bool), columns.take(named), np.searchsorted(named, ends).astype(np.int32))
    # Converting between row and column order sorts each set's members in linear time.
    return genes, sparse.csr_array(entries, (len(sets), len(genes))).tocsc().tocsr()
