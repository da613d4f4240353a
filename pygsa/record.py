"""The record of a run: what was done to the data, step by step. The log, ``params`` and the report all show it."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pygsa._messages import log


@dataclass(frozen=True)
class Step:
    """One thing that was done or found. Code reads ``kind`` and ``facts``, and only people read ``text``."""

    kind: str
    text: str
    #: Whether the user should see it without asking.
    warning: bool
    #: The analysis that it belongs to, where there are several.
    analysis: str = ""
    #: Numbers and names that h5ad and JSON can hold.
    facts: Mapping[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.analysis}: {self.text}" if self.analysis else self.text


@dataclass
class Record:
    """The steps of a run, each once."""

    steps: dict[str, Step] = field(default_factory=dict)
    #: Whether to keep the steps out of the log, which has had them before.
    quiet: bool = False

    def __iter__(self) -> Iterator[Step]:
        return iter(self.steps.values())

    def to_dict(self) -> dict[str, dict[str, Any]]:
        """As ``params["record"]``. Files sort their keys, so the steps are numbered."""
        return {f"{number:05}": vars(step) | {"facts": dict(step.facts)} for number, step in enumerate(self)}

    @staticmethod
    def from_dict(stored: Mapping[str, Mapping[str, Any]]) -> "Record":
        steps = (Step(**stored[number]) for number in sorted(stored))
        return Record({str(step): step for step in steps})


_current: ContextVar[tuple[Record, str] | None] = ContextVar("record", default=None)


@contextmanager
def recording(record: Record, analysis: str | None = None) -> Iterator[None]:
    """Put the steps that are taken meanwhile in this record, for this analysis. Outside any, they are only logged."""
    outer = _current.get()
    token = _current.set((record, (outer[1] if outer else "") if analysis is None else analysis))
    try:
        yield
    finally:
        _current.reset(token)


def warn(kind: str, text: str, **facts: Any) -> None:
    """Record a step that changed the data, left some out or bears on trust in the result."""
    _add(kind, text, True, facts)


def mention(kind: str, text: str, **facts: Any) -> None:
    """Record a routine step."""
    _add(kind, text, False, facts)


def _add(kind: str, text: str, warning: bool, facts: Mapping[str, Any]) -> None:
    record, analysis = _current.get() or (Record(), "")
    step = Step(kind, text, warning, analysis, facts)
    if record.steps.setdefault(str(step), step) is step and not record.quiet:
        log.log(logging.WARNING if warning else logging.INFO, str(step))
