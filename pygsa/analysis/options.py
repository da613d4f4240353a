"""The arguments that tests and tools have in common."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, is_dataclass
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pygsa._messages import check_count, check_numbers
from pygsa.datasets.by_name import named_sets
from pygsa.matrix.contents import Normalize as Normalize
from pygsa.matrix.contents import check_normalize
from pygsa.sets.gene_sets import GeneSets
from pygsa.stats.resampling import Resampling
from pygsa.stats.threads import thread_count

#: A ``GeneSets`` (or ``Ontology`` or ``Pathways``), a dict of lists, a ``source``/``target`` frame, a file, or the
#: name of a bundled collection.
SetsLike: TypeAlias = Mapping[Any, Any] | pd.DataFrame | str | PathLike[str]
Rng = int | np.random.Generator | None
#: A Boolean per gene, the name of such a column of ``var``, or a list of genes.
Mask = str | Iterable[Any] | None
#: The keywords that say how a matrix is read.
READING = ("layer", "mask", "gene_symbols", "normalize", "n_jobs")


@dataclass
class Shared:
    """The keywords that choose the data and the sets. The last three are for rankings and lists."""

    layer: str | None = None
    mask: Mask = None
    gene_symbols: str | None = None
    normalize: Normalize = "auto"
    min_size: int = 15
    max_size: int | None = 500
    n_jobs: int | None = None
    key_added: str | None = None
    _: KW_ONLY
    universe: Iterable[Any] | None = None
    collapse: str | None = None
    key: str | None = None

    def __post_init__(self) -> None:
        check_numbers(Shared.__annotations__, vars(self))
        check_normalize(self.normalize)
        thread_count(self.n_jobs)
        self.mask, self.universe = _rereadable(self.mask), _rereadable(self.universe)

    @staticmethod
    def among(options: Mapping[str, Any]) -> "Shared":
        """From keywords by name, such as those of a stored result."""
        return Shared(**pick(options, Shared.__annotations__))


def resampling(permutations: int, max_permutations: int | None, rng: Rng, n_jobs: int | None) -> Resampling:
    """The keywords of a resampling test, with the seed fixed."""
    plan = Resampling(permutations, max_permutations, as_seed(rng), n_jobs)
    check_numbers(Resampling.__annotations__, vars(plan))
    return plan


def by_keyword(shared: Shared, own: Mapping[str, Any]) -> dict[str, Any]:
    """All options under the names that the user knows: a group, such as ``Resampling``, stands for its fields."""
    options = pick(vars(shared), Shared.__annotations__)
    for name, value in own.items():
        options |= vars(value) if is_dataclass(value) else {name: value}
    return options


def _rereadable(values: Any) -> Any:
    return list(values) if isinstance(values, Iterator) else values


def as_gene_sets(sets: SetsLike) -> GeneSets:
    """Whatever was passed as gene sets, as a ``GeneSets``."""
    if isinstance(sets, GeneSets):
        return sets
    if isinstance(sets, pd.DataFrame):
        return GeneSets.from_frame(sets)
    if isinstance(sets, Mapping):
        return GeneSets(sets)
    if isinstance(sets, str | PathLike):
        return named_sets([sets])
    raise ValueError(
        f"Gene sets must be a GeneSets, a dict from name to genes, a source/target frame or a file, not a "
        f"{type(sets).__name__}. The order of arguments is data, sets, design."
    )


def as_seed(rng: Rng) -> int:
    """A whole number that repeats the run, drawn from ``rng`` unless it is one."""
    if rng is None or isinstance(rng, np.random.Generator):
        return int(np.random.default_rng(rng).integers(2**63))
    check_count("rng", rng, minimum=0)
    return int(rng)


def pick(options: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Those of the named options that are present."""
    return {name: options[name] for name in names if name in options}
