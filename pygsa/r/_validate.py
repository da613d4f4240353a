"""Running pygsa and R on the same input."""

import inspect
import pkgutil
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from types import ModuleType
from typing import Any

import pandas as pd

import pygsa
from pygsa._messages import examples, option
from pygsa.analysis.options import as_seed, pick
from pygsa.analysis.run import Run, input_of
from pygsa.design import Design
from pygsa.methods import METHODS, Method
from pygsa.r import _derived, _session, adapters
from pygsa.r._quantity import DERIVED, OWN_R, Quantity, column_of, judge
from pygsa.r._referee import Referee
from pygsa.r._validation import Validation
from pygsa.record import recording
from pygsa.tl.lineup import Entry


def validate(method: str, /, data: Any, sets: Any = None, design: Design | None = None, **options: Any) -> Validation:
    """Check a result on your own data, by putting the same question to pygsa and to the method's R package.

    It needs R, rpy2 and that package.

    Parameters
    ----------
    method
        The name of a function of ``pygsa.tl`` or ``pygsa.pp``, one of :func:`references`.
    data, sets, design
        As that function takes them. Leave out what it does not take.
    options
        Its keywords. Permutation tests run a fixed number of ``permutations``, which R replays where it can.

    Returns
    -------
    A :class:`Validation`, with the values of both sides and a verdict on each. It also says who the referee was: a
    published R package or, where none has the method, R code that was written for pygsa. A disagreement raises no
    error, so read ``passed``.

    Raises
    ------
    RMissingError
        R, rpy2 or the reference package is not installed.
    RError
        R stopped with an error.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> check = pygsa.r.validate("camera", adata, "hallmark", design)
    >>> check.passed, check.referees
    (True, ('limma',))
    """
    adapter(method)
    _session.interface()
    return validate_with(Referee(), method, data, sets, design, options)


def references() -> dict[str, str]:
    """List the methods that :func:`validate` can check.

    Returns
    -------
    A dict from each method's name to the R functions that it is checked against.

    Examples
    --------
    >>> pygsa.r.references()["camera"]
    'limma::camera, cameraPR'
    """
    return {name: adapter(name).REFERENCE for name in _adapter_names()}


def adapter(method: str) -> ModuleType:
    """The module that puts this method to R."""
    if method not in (names := _adapter_names()):
        raise ValueError(f"There is no R reference for {method!r}. These have one: {examples(names, 50)}.")
    return import_module(f"{adapters.__name__}.{method}")


def _adapter_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(adapters.__path__) if not module.name.startswith("_")]


def validate_with(
    referee: Referee, method: str, data: Any, sets: Any, design: Design | None, options: Mapping[str, Any]
) -> Validation:
    """:func:`validate`, with R's answers from any source."""
    compare = adapter(method).compare
    if isinstance(sets, Design) and design is None:
        sets, design = None, sets
    unchecked: tuple[str, ...] = ()
    if method in METHODS:
        table, unchecked = _set_test(referee, METHODS[method], compare, data, sets, design, options)
    else:
        table = judge(compare(referee, data, sets, design, **options))
    if not len(table) or (table["referee"] == DERIVED).all():
        raise ValueError(
            f"There is nothing to compare: no set was tested. Check {option('min_size')} and {option('max_size')}."
        )
    if unasked := set(table["referee"]) - {OWN_R, DERIVED, "stats", *referee.versions}:
        raise AssertionError(f"The check of {method} credits {examples(sorted(unasked))}, which it did not call.")
    return Validation(method, table, {"pygsa": pygsa.__version__} | referee.versions, referee.seconds, unchecked)


def _set_test(
    referee: Referee,
    method: Method,
    compare: Callable[..., Iterable[Quantity]],
    data: Any,
    sets: Any,
    design: Design | None,
    given: Mapping[str, Any],
) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The verdicts on one run of the public function, level by level, and its numeric columns that have none."""
    own = [p.name for p in inspect.signature(compare).parameters.values() if p.kind is p.KEYWORD_ONLY]
    options = Entry(method).defaults | {name: value for name, value in given.items() if name not in own}
    if "rng" in options:
        options["rng"] = as_seed(options["rng"])
    if options.get("permutations") and options.get("max_permutations", 0) is None:
        options["max_permutations"] = options["permutations"]
    table = referee.ours(Entry(method, options).run, run := Run(data), sets, design)
    by, parts = run.by, [pd.DataFrame()]
    for level, rows in run.parts_of(table).items():
        with recording(run.record, level):
            prepared, matched = input_of(method, run.inputs[level], run.matched(level), options)
        if len(rows):
            ours = rows.set_index("gene_set").reindex(matched.names)
            # R sees only the markers, and not their cells.
            ours["pval"] = ours.get("pval_markers", ours["pval"])
            asked = compare(referee, prepared, matched, ours, options, **pick(given, tuple(own)))
            part = judge([*asked, *_derived.derived(rows, prepared, run.matched(level), options)])
            parts.append(part if by is None else part.assign(name=f"{level}: " + part["name"]))
    if "padj_global" in table:
        parts.append(judge([_derived.adjustment(table, "padj_global", "pval")]))
    verdicts = pd.concat(parts, ignore_index=True)
    checked = set(map(column_of, verdicts.get("quantity", ())))
    numbers = table.select_dtypes("number").dropna(axis=1, how="all")
    return verdicts, tuple(column for column in numbers if column not in checked)
