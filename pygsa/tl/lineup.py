"""Methods that the user names in text: for ``compare``, ``calibrate``, ``repeat`` and the command line."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

import pygsa
from pygsa._messages import check_numbers, examples, option
from pygsa.design import Design
from pygsa.methods import METHODS, Method, get_method
from pygsa.sets.gene_sets import GeneSets

#: Method names, or a dict from each label to a name or options. Options hold it under "method", unless the label does.
Methods = Iterable[str] | Mapping[str, str | Mapping[str, Any]] | None

_USUAL = ("moderated_test", "ora", "gsea", "gsa", "camera", "global_test", "fry", "pca_test")
_GENE_RULES = ("top", "fraction", "padj", "lfc")
# Every method must see the same samples and genes.
_FIXED_FOR_ALL = {"layer", "mask", "gene_symbols", "normalize", "universe", "min_size", "max_size", "key_added"}


@dataclass(frozen=True)
class Entry:
    """A method that was chosen by name, and the options given for it."""

    method: Method
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := [name for name in self.options if name not in self.defaults]:
            known = examples(self.defaults, 40)
            raise ValueError(f"{self.method.name} has no option {examples(unknown)}. Its options are {known}.")
        check_numbers(getattr(pygsa.tl, self.method.name).__annotations__, self.options)

    @property
    def defaults(self) -> dict[str, Any]:
        """Every keyword of the public function, with its default if it has one."""
        parameters = inspect.signature(getattr(pygsa.tl, self.method.name)).parameters.values()
        return {each.name: each.default for each in list(parameters)[2:] if each.name != "design"}

    def run(self, data: Any, sets: Any, design: Design | None) -> pd.DataFrame:
        """Call the public function."""
        return getattr(pygsa.tl, self.method.name)(data, sets, *[design] * bool(self.method.kinds), **self.options)


def lineup(
    methods: Methods, kind: str, shared: Mapping[str, Any], sets: GeneSets | None = None, any_fit: bool = False
) -> dict[str, Entry]:
    """Each label's method and options. ``shared`` options go to every method that has them.

    The usual methods are those that take this kind of question and these sets and, if ``any_fit`` says so, any fit.
    """
    if methods is None:
        methods = [name for name in _USUAL if kind in METHODS[name].kinds and METHODS[name].any_fit >= any_fit]
        if sets is not None and sets.signed:
            methods = [name for name in methods if METHODS[name].set_weights != "none"]
    if not isinstance(methods, Mapping):
        methods = {name: name for name in ([methods] if isinstance(methods, str) else methods)}
    if not methods:
        raise ValueError(f"methods is empty. Name some of: {examples(METHODS, 30)}.")
    entries = {}
    for label, given in methods.items():
        own: dict[str, Any] = {"method": given} if isinstance(given, str) else dict(given)
        if "method" not in own and label not in METHODS and own:
            raise ValueError(f"The options of {label!r} name no method. Add one, such as 'method': 'ora'.")
        method = get_method(own.pop("method", label))
        defaults = Entry(method).defaults
        if fixed := _FIXED_FOR_ALL.intersection(own):
            raise ValueError(
                f"{examples(sorted(fixed))} must be the same for all methods: pass it outside {option('methods')}."
            )
        if "fraction" in defaults and not any(rule in own for rule in _GENE_RULES):
            # An FDR cut often picks no gene, and under a permuted outcome nearly never any.
            own["fraction"] = 0.05
        inherited = {name: value for name, value in shared.items() if name in defaults}
        if "permutations" in own:
            inherited.pop("max_permutations", None)
        if defaults.get("permutations") == 0 and "permutations" not in own:
            inherited = {name: value for name, value in inherited.items() if not name.endswith("permutations")}
        entries[label] = Entry(method, inherited | own)
    return entries
