"""On the command line, messages name flags in place of Python's keywords and functions."""

import shlex
from collections.abc import Collection
from dataclasses import dataclass

from pygsa._messages import Spelling
from pygsa.methods import METHODS

_TOOLS = {name: f"--method {name}" for name in METHODS} | {
    "go": "--go",
    "split": "--signs split",
    "unweighted": "--signs drop",
    "trend": "--method trend",
    "fetch": "--fetch NAME",
    "as_written": "--as-written",
    "read_ontology": "--annotations FILE",
    "read_pathways": "--pathways",
    "map_genes": "--gene-map FILE",
    "collapse_genes": "--collapse RULE",
}
_OTHER_NAMES = {"gene": "gene_symbols", "transcripts": "gene_map"}


def flag(keyword: str) -> str:
    """The flag of that name."""
    return f"--{keyword.replace('_', '-')}"


@dataclass(frozen=True)
class Flags(Spelling):
    """``min_size=5`` as ``--min-size 5``."""

    #: The keywords that have a flag of their own.
    known: Collection[str]

    def option(self, name: str, *value: object) -> str:
        name, text = _OTHER_NAMES.get(name, name), shlex.join(map(_typed, value))
        if name == "normalize" and value and isinstance(value[0], str):
            name = "holds"
        if name not in self.known:
            return f"{'--read' if _is_for_reading(name) else '--option'} {name}={text}"
        if text in ("True", "False"):
            return flag(name if text == "True" else f"no_{name}")
        return f"{flag(name)} {text}".rstrip()

    def design_field(self, name: str, value: object) -> str:
        return self.option(name, value)

    def tool(self, name: str, arguments: str = "") -> str:
        return _TOOLS.get(name.rpartition(".")[2], name + arguments)


def _typed(value: object) -> str:
    return ",".join(value) if isinstance(value, tuple) else str(value)


def _is_for_reading(name: str) -> bool:
    from pygsa import io

    readers = (io.read_expression, io.read_ranking, io.read_gene_sets)
    return any(name in (reader.__kwdefaults__ or ()) for reader in readers)
