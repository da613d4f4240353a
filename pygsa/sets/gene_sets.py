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
    """A collection of gene sets. It works like a dict from each set's name to its genes, and cannot be changed.

    :func:`pygsa.io.read_gene_sets` and ``pygsa.datasets`` return one. Tests also take a plain dict, so make one
    yourself only to add descriptions or to use its methods.

    Parameters
    ----------
    sets
        A dict from each set's name to its genes. Names and genes become text, and a gene that is repeated within a set
        counts once. For a signed or weighted set, give a dict from gene to weight, or end the genes that fall with
        ``-``, as in ``["CD8A", "CD4-"]``. A gene with the weight 0 is not a member, and one with several weights gets
        their mean. To keep a name that really ends in ``+`` or ``-``, use a dict: ``{"NAD+": 1}``.
    descriptions
        A dict from a set's name to a few words about it, for any of the sets.
    source
        Where the collection comes from, such as a file or a release. Stored results and reports quote it.

    Examples
    --------
    >>> sets = pygsa.GeneSets({"T cell": ["CD3D", "CD3E"], "cytotoxic": ["CD8A", "GZMB", "CD4-"]})
    >>> sets["T cell"]
    ('CD3D', 'CD3E')
    >>> sets.weights_of("cytotoxic")
    {'CD8A': 1.0, 'GZMB': 1.0, 'CD4': -1.0}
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
        """Make gene sets from a matrix with a row for each set and a column for each gene.

        Parameters
        ----------
        names, genes
            The names of the rows and of the columns.
        incidence
            The matrix, dense or sparse. A value other than 0 makes a gene a member.
        descriptions
            A few words about each set, in order.
        source
            Where the collection comes from.
        weighted
            Keep the values as the members' weights.

        Returns
        -------
        The gene sets.

        Examples
        --------
        >>> import numpy as np
        >>> dict(pygsa.GeneSets.from_incidence(["T", "B"], ["CD2", "CD19", "PTPRC"], np.array([[1, 0, 1], [0, 1, 1]])))
        {'T': ('CD2', 'PTPRC'), 'B': ('CD19', 'PTPRC')}
        """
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
        """Make gene sets from a table with a row for each set and gene, such as one of decoupler's networks.

        Parameters
        ----------
        frame
            The table.
        name, gene
            The columns that name the set and the gene.
        weight
            The column of weights. By default it is ``"weight"`` or ``"mor"``, if there is one. ``False`` reads none.

        Returns
        -------
        The gene sets.

        Examples
        --------
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"source": "MYC", "target": ["TERT", "CDKN1A"], "weight": [1, -1]})
        >>> pygsa.GeneSets.from_frame(frame).weights_of("MYC")
        {'TERT': 1.0, 'CDKN1A': -1.0}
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
        """One set's genes and their weights.

        Parameters
        ----------
        name
            The name of the set.

        Returns
        -------
        A dict from each gene to its weight, which is 1 in a plain set.

        Examples
        --------
        >>> pygsa.GeneSets({"cytotoxic": ["CD8A", "CD4-"]}).weights_of("cytotoxic")
        {'CD8A': 1.0, 'CD4': -1.0}
        """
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
        """Keep some of the sets.

        Parameters
        ----------
        names
            The names of the sets to keep, in the order that you want them in.

        Returns
        -------
        A collection of those sets.

        Examples
        --------
        >>> sets = pygsa.datasets.hallmark()
        >>> list(sets.subset(name for name in sets if "INTERFERON" in name))
        ['HALLMARK_INTERFERON_ALPHA_RESPONSE', 'HALLMARK_INTERFERON_GAMMA_RESPONSE']
        """
        wanted = pd.Index(list(names), dtype=object)
        rows = self._names.get_indexer(wanted)
        if (rows < 0).any():
            raise ValueError(
                f"There is no set called {examples(wanted[rows < 0])}. Sets are named like {examples(self)}."
            )
        members = self._incidence if self._weights is None else self._weights
        return self._like(wanted, self._genes, members[rows], self._descriptions[rows])

    def unweighted(self) -> "GeneSets":
        """Drop the members' weights and signs, so that any test takes the sets.

        Returns
        -------
        A collection with the same members, which all count alike.

        Examples
        --------
        >>> pygsa.GeneSets({"cytotoxic": ["CD8A", "CD4-"]}).unweighted().weights_of("cytotoxic")
        {'CD8A': 1.0, 'CD4': 1.0}
        """
        if self._weights is None:
            return self
        return self._like(self._names, self._genes, self._incidence, self._descriptions)

    def paired(self) -> "GeneSets":
        """Join the two halves of each signature, such as ``X_UP`` and ``X_DN``, into one signed set ``X``.

        The genes of the down half get negative weights, so a set that is up means that the whole signature is seen.

        Returns
        -------
        A collection with the joined sets. Those that have no partner stay as they are.

        Examples
        --------
        >>> pygsa.GeneSets({"p53_UP": ["CDKN1A", "MDM2"], "p53_DN": ["PLK1"]}).paired().weights_of("p53")
        {'CDKN1A': 1.0, 'MDM2': 1.0, 'PLK1': -1.0}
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
        """Split each signed set into its two halves, ``X_UP`` and ``X_DN``, so that any test takes them.

        Returns
        -------
        A collection without weights. A set that has no negative member keeps its name.

        Examples
        --------
        >>> dict(pygsa.GeneSets({"p53": ["CDKN1A", "MDM2", "PLK1-"]}).split())
        {'p53_UP': ('CDKN1A', 'MDM2'), 'p53_DN': ('PLK1',)}
        """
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
        """Rename the genes by a matrix, so that one gene may become several. For a plain map, see ``pp.map_genes``.

        Parameters
        ----------
        genes
            The new names.
        links
            A matrix with a row for each of the collection's :attr:`genes` and a column for each new name, which is not
            0 where they correspond.

        Returns
        -------
        The sets under the new names. Members that become one gene give it the mean of their weights.

        Examples
        --------
        >>> import numpy as np
        >>> pygsa.GeneSets({"insulin": ["INS"]}).over(["Ins1", "Ins2"], np.array([[1, 1]]))["insulin"]
        ('Ins1', 'Ins2')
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
        """Turn off the translation of these sets into the data's identifiers and species.

        Returns
        -------
        The same sets, in which a gene matches only if the data gives it exactly the same name.

        Examples
        --------
        >>> sets = pygsa.GeneSets({"p53": ["TP53", "MDM2"]})
        >>> sets.translates, sets.as_written().translates
        (True, False)
        """
        return self._translating(False)

    def cited_as(self, source: str) -> Self:
        """Say where the sets come from, for stored results and reports to quote.

        Parameters
        ----------
        source
            The text to quote, such as a database and its release.

        Returns
        -------
        The same sets with that :attr:`source`.

        Examples
        --------
        >>> pygsa.GeneSets({"T cell": ["CD3D", "CD3E"]}).cited_as("our markers, version 2").source
        'our markers, version 2'
        """
        sets = copy(self)
        sets._source = source
        return sets

    def _translating(self, translates: bool) -> Self:
        sets = self if translates == self._translates else copy(self)
        sets._translates = translates
        return sets

    def to_frame(self) -> pd.DataFrame:
        """The sets as a long table, as decoupler takes them.

        Returns
        -------
        A table with a row for each set and gene, in the columns ``source`` and ``target``, and ``weight`` if there are
        weights.

        Examples
        --------
        >>> pygsa.GeneSets({"MYC": ["TERT", "CDKN1A-"]}).to_frame()
          source  target  weight
        0    MYC    TERT     1.0
        1    MYC  CDKN1A    -1.0
        """
        rows, columns = self._incidence.nonzero()
        frame = pd.DataFrame({"source": self._names[rows], "target": self._genes[columns]})
        return frame if self._weights is None else frame.assign(weight=self._weights.data)

    def match(
        self, genes: pd.Index, min_size: int = 1, max_size: int | None = None, *, var: pd.DataFrame | None = None
    ) -> MatchedSets:
        """Restrict the sets to the measured genes, and then filter them by size, as every test does.

        This is for writing a test of your own. To see how well the sets fit your data, use
        :meth:`GeneSets.coverage`.

        Parameters
        ----------
        genes
            The measured genes, each once. They are not translated.
        min_size, max_size
            Leave out sets with fewer, or more, measured genes than this.
        var
            The data's table of genes, which helps to explain a poor match.

        Returns
        -------
        The sets that are left: their ``names``, their ``sizes``, and their ``incidence`` matrix over ``genes``.

        Examples
        --------
        >>> matched = pygsa.datasets.hallmark().match(pygsa.datasets.golub().var_names, min_size=15)
        >>> matched.incidence.shape
        (43, 2122)
        """
        check_count("min_size", min_size, minimum=0)
        if max_size is not None:
            check_count("max_size", max_size)
            if max_size < min_size:
                raise ValueError(
                    f"No set can meet both {option('min_size', min_size)} and {option('max_size', max_size)}. "
                    "Change one of them."
                )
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
            warn("no_sets", f"{summary} Change {option('min_size')} or {option('max_size')} to test them.")
        weights = None if self._weights is None else with_values(everything, self._weights.data.take(measured))
        matched = MatchedSets(
            self._names.to_numpy(), self._descriptions, genes, everything, self, unless_plain(weights)
        )
        return matched if len(kept) == len(self) else matched.take(kept)

    def coverage(self, data: Any, *, gene_symbols: str | None = None) -> pd.DataFrame:
        """See how many of each set's genes your data has, and which it lacks.

        Genes are translated as they are for a test.

        Parameters
        ----------
        data
            An AnnData, a table of gene results, a ranking or a list of genes.
        gene_symbols
            The column of ``var``, or of the table, that names the genes.

        Returns
        -------
        A table with a row for each set: its ``size``, the number of its genes that are ``measured``, their ``share``,
        and the ``missing`` genes, joined by ``;``.

        Examples
        --------
        >>> pygsa.GeneSets({"T cell": ["CD2", "CD247", "ZAP70", "FOXP3"]}).coverage(pygsa.datasets.golub())
                  size  measured  share missing
        gene_set
        T cell       4         3   0.75   FOXP3
        """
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
