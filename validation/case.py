"""A validation case, and the table of all of them."""

import pkgutil
from importlib import import_module
from pathlib import Path

from pygsa.r._validate import validate_with

HERE = Path(__file__).parent


class Case:
    """The arguments of one ``pygsa.r.validate`` call. Data, sets and design may be functions that make them."""

    def __init__(self, name, method, data, sets=None, design=None, /, **options):
        self.name, self.method, self.inputs, self.options = name, method, (data, sets, design), options

    def run(self, referee):
        data, sets, design = (value() if callable(value) else value for value in self.inputs)
        return validate_with(referee, self.method, data, sets, design, self.options)


def all_cases(families=()):
    """Every case of these families (by default, of all), under the key "family/name"."""
    found = {}
    for family in families or [module.name for module in pkgutil.iter_modules([str(HERE / "cases")])]:
        for case in import_module(f"validation.cases.{family}").CASES:
            if found.setdefault(f"{family}/{case.name}", case) is not case:
                raise ValueError(f"Two cases of {family} are called {case.name!r}.")
    return found
