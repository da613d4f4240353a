"""Reading the tables that ship with pygsa. ``datasets/data/README.md`` gives the credit and licence of each."""

from importlib.resources import files
from typing import Any

import pandas as pd

DATA = files("pygsa") / "datasets" / "data"
GO_RELEASE = "2022-07-01"


def bundled_table(name: str, **options: Any) -> pd.DataFrame:
    with (DATA / f"{name}.tsv.gz").open("rb") as file:
        return pd.read_csv(file, sep="\t", compression="gzip", na_filter=False, **options)


def go_graph() -> tuple[pd.DataFrame, pd.DataFrame, dict[str, list[str]]]:
    """All of GO without genes: terms and edges as ``Ontology`` takes them, and the term for each alternative id."""
    terms = bundled_table("go_terms", index_col="term")
    successors = {old: [term] for term, ids in terms.pop("alt_ids").items() for old in ids.split()}
    return terms, bundled_table("go_edges"), successors
