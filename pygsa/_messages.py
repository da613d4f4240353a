"""The parts that errors and other messages share."""

import difflib
import logging
from collections.abc import Collection, Iterable, Mapping
from contextvars import ContextVar
from itertools import islice
from numbers import Integral

# Warnings say what a run did to the data or left out; they show without any logging setup.
log = logging.getLogger("pygsa")


class NotTestableError(ValueError):
    """These samples cannot answer the question. Under ``by=``, the other levels still run."""


class NoUniverseError(ValueError):
    """The input lists only some of the genes that were tested, and nothing says which the others were."""


class Spelling:
    """How a message names an option or a function. The command line has its own, with flags."""

    def option(self, name: str, *value: object) -> str:
        return f"{name}={''.join(map(repr, value))}"

    def design_field(self, name: str, value: object) -> str:
        return f"Design(..., {self.option(name, value)})"

    def tool(self, name: str, arguments: str = "") -> str:
        return name + arguments


_PYTHON = Spelling()
spelling = ContextVar("spelling", default=_PYTHON)


def option(name: str, *value: object) -> str:
    """The option that a message means, with or without a value, as its reader would type it."""
    return spelling.get().option(name, *value)


def keyword(name: str) -> str:
    """The option as the subject of a sentence: ``min_size`` or ``--min-size``."""
    return option(name).removesuffix("=")


def design_field(name: str, value: object) -> str:
    """Likewise for a field of the design."""
    return spelling.get().design_field(name, value)


def tool(name: str, arguments: str = "") -> str:
    """Likewise for a function, such as ``"tl.fry"``."""
    return spelling.get().tool(name, arguments)


def examples(items: Iterable[object], most: int = 5) -> str:
    """The first few items, quoted, for a message."""
    shown = [repr(str(item)) for item in islice(items, most + 1)]
    return ", ".join(shown[:most]) + (", …" if len(shown) > most else "")


def check_choice(what: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not among the choices, and list them."""
    if value in list(choices):
        return
    spellings = {str(choice).lower(): str(choice) for choice in choices}
    close = difflib.get_close_matches(str(value).lower(), spellings, n=1)
    hint = f" Did you mean {spellings[close[0]]!r}?" if close else ""
    raise ValueError(f"Unknown {what} {value!r}.{hint} Choose from: {examples(choices, 30) or '(there are none)'}.")


def check_numbers(types: Mapping[str, object], values: Mapping[str, object]) -> None:
    """Refuse text for an option whose type is a number."""
    for name, value in values.items():
        if isinstance(value, str) and types.get(name) in (int, float, int | None, float | None):
            raise ValueError(f"{keyword(name)} must be a number, not {value!r}.")


def check_share(name: str, value: float, example: float, *, whole: bool = False) -> None:
    """Refuse a number that is not above 0 and below 1 or, if the ``whole`` is allowed, at most 1."""
    if not (0 < value < 1 or (whole and value == 1)):
        limits = "be above 0 and at most 1" if whole else "lie between 0 and 1"
        raise ValueError(f"{keyword(name)} must {limits}, such as {example}, not {value!r}.")


def check_count(name: str, value: object, minimum: int = 1) -> None:
    """Refuse anything but a whole number of at least ``minimum``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{keyword(name)} must be a whole number of at least {minimum}, not {value!r}.")
