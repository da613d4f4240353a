"""Gene sets in a table with a row for each set and gene."""

import math
import re
from collections.abc import Iterator
from itertools import repeat

from pygsa._messages import check_choice, examples, option
from pygsa.io._named_sets import NamedSet, with_weights
from pygsa.io._table import Table, are_row_numbers, spelled_alike, whole_ids
from pygsa.io.columns import GENE_COLUMNS, plain_name
from pygsa.record import warn
from pygsa.sets.gene_sets import WEIGHT_COLUMNS

_SET_COLUMNS = (
    *("source", "geneset", "genesetname", "gsname", "set", "setname", "setid", "term", "termid", "pathway"),
    *("pathwayid", "pathwayname", "signature", "module", "goid", "go", "tf", "celltype", "category"),
)
_DESCRIPTION_COLUMNS = ("description", "gsdescription", "termname", "pathwayname")
# In a table of sets, these are as likely to name the set as the gene.
_VAGUE_COLUMNS = ("id", "identifier", "name", "names", "row", "rowname", "rownames")
_GO_TERM = re.compile(r"GO:\d{7}")
_GO_TERMS = re.compile(r"(GO:\d{7}[,; ]*)+")


def sets_in_table(table: Table, columns: tuple[str, str] | None) -> Iterator[NamedSet]:
    """A table with a row per set and gene. A cell may list several genes, or several GO terms."""
    table, of_set, of_gene = _pair_columns(table, columns)
    described = table.find(_DESCRIPTION_COLUMNS)
    descriptions = repeat("") if described is None or described == of_set else table.columns[described]
    members = whole_ids(table.columns[of_gene])
    weighed = table.find(WEIGHT_COLUMNS)
    weights = repeat(1.0) if weighed is None else table.numbers([weighed], None)[weighed].ravel().tolist()
    sets: dict[str, tuple[str, list[str], list[float]]] = {}
    rows = zip(table.lines, table.columns[of_set], members, descriptions, weights, strict=False)
    for line, title, cell, description, weight in rows:
        genes = cell.replace(";", ",").split(",")
        # A gene with no set is ordinary in an annotation. With the sets in front, it is a merged cell.
        if not title and any(genes) and of_set < of_gene:
            raise table.source.error(line, "the row has no set name. Fill it in on every row.")
        if title and any(genes) and not math.isfinite(weight):
            raise table.source.error(line, "the row has no weight. Give it a number, or remove the row.")
        for name in _GO_TERM.findall(title) if _GO_TERMS.fullmatch(title) else filter(None, [title]):
            _, own, own_weights = sets.setdefault(name, (description, [], []))
            own.extend(genes)
            own_weights.extend([weight] * len(genes))
    if alike := spelled_alike(sets):
        warn("spelled_alike", f"{table.source.path} has {examples(alike)}, which are read as different sets.")
    for name, (description, own, own_weights) in sets.items():
        pairs = ((gene, weight) for gene, weight in zip(own, own_weights, strict=True) if gene)
        yield NamedSet(name, description, own if weighed is None else with_weights(pairs))


def _pair_columns(table: Table, columns: tuple[str, str] | None) -> tuple[Table, int, int]:
    if columns is not None:
        if len(columns) != 2:
            raise ValueError(f"Name two columns, as in {option('columns', ('SETS', 'GENES'))}.")
        for column in columns:
            check_choice("column", column, table.names)
        return table, table.names.index(columns[0]), table.names.index(columns[1])
    if len(table.names) == 3 and table.lines and are_row_numbers(table.names[0], table.columns[0]):
        table = table.without([0])
    plain = [plain_name(name) for name in table.names]
    of_set = table.find(_SET_COLUMNS)
    of_gene = next((i for i, name in enumerate(plain) if name in GENE_COLUMNS and name not in _VAGUE_COLUMNS), None)
    if of_set is not None and of_gene is not None:
        return table, of_set, of_gene
    if len(plain) != 2:
        raise ValueError(
            f"{table.source.path} has the columns {examples(table.names, 10)}. Name those of the sets and the genes "
            f"with {option('columns', ('SETS', 'GENES'))}."
        )
    if of_set is not None or of_gene is not None:
        genes_first = of_set == 1 or of_gene == 0
    else:
        table = table if set(plain) & {*_VAGUE_COLUMNS, "v1", "ind"} else table.headless()
        # R's stack() and topGO's maps put the genes first.
        genes_first = plain[1] == "ind" or any(_GO_TERM.match(cell) for cell in table.columns[1])
    return table, int(genes_first), int(not genes_first)
