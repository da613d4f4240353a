"""Rebuild pygsa/datasets/data from Debian's Bioconductor packages. R itself is not run.

apt-get install r-bioc-multtest r-bioc-go.db r-bioc-org.hs.eg.db
python scripts/build_bundled_data.py [R_LIBRARY]
"""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import rdata

from pygsa.sets import Ontology

TARGET = Path(__file__).parents[1] / "pygsa" / "datasets" / "data"


def query(database: Path, sql: str) -> pd.DataFrame:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return pd.read_sql(sql, connection)


def write(table: pd.DataFrame, name: str) -> None:
    # Without a time stamp, the same packages give the same bytes.
    table.to_csv(TARGET / f"{name}.tsv.gz", sep="\t", index=False, compression={"method": "gzip", "mtime": 0})
    print(f"{name}: {len(table):,} rows")


def build_golub(library: Path, human: Path) -> None:
    study = rdata.read_rda(library / "multtest" / "data" / "golub.RData", default_encoding="ascii")
    samples = [f"{('ALL', 'AML')[int(code)]}_{number:02}" for number, code in enumerate(study["golub.cl"], 1)]
    probes = pd.DataFrame(np.asarray(study["golub"]), columns=samples)
    probes["probe"] = np.reshape(study["golub.gnames"], (-1, 3), order="F")[:, 2]
    # A probe is named after its GenBank accession, as in M27891_at.
    probes["accession"] = probes["probe"].str.split("_").str[0]
    genes = query(
        human,
        "SELECT DISTINCT accession, symbol, gene_id AS entrez, gene_name AS name "
        "FROM accessions JOIN genes USING (_id) JOIN gene_info USING (_id) WHERE length(accession) <= 8",
    )
    table = probes.merge(genes.drop_duplicates("accession", keep=False), on="accession")
    # The choice among a gene's probes does not look at the subtype.
    table = table.iloc[np.argsort(-table[samples].var(axis=1), kind="stable")].drop_duplicates("symbol")
    write(table.sort_values("symbol")[["symbol", "entrez", "name", "probe", *samples]], "golub")


def build_go(go: Path, human: Path) -> None:
    terms = query(go, "SELECT go_id AS term, term AS name, ontology AS namespace FROM go_term WHERE go_id != 'all'")
    edges = pd.concat(
        query(
            go,
            "SELECT child.go_id AS child, parent.go_id AS parent, relationship_type AS relation "
            f"FROM go_{namespace}_parents AS edge JOIN go_term AS child ON child._id = edge._id "
            "JOIN go_term AS parent ON parent._id = edge._parent_id WHERE parent.go_id != 'all'",
        )
        for namespace in ("bp", "mf", "cc")
    )
    edges["relation"] = edges["relation"].replace("isa", "is_a").str.replace(" ", "_")
    annotations = query(
        human,
        "SELECT DISTINCT symbol, gene_id AS entrez, go_id AS term, evidence "
        "FROM go JOIN genes USING (_id) JOIN gene_info USING (_id) ORDER BY 1, 2, 3, 4",
    )
    # The ontology keeps only the terms that hold a human gene.
    used = Ontology(terms.set_index("term").sort_index(), edges, annotations.rename(columns={"entrez": "gene"}))
    write(used.terms.reset_index()[["term", "name", "namespace"]], "go_terms")
    write(used.edges.sort_values(["child", "parent", "relation"]), "go_edges")
    write(annotations[annotations["term"].isin(used.names)], "go_annotations")


if __name__ == "__main__":
    r_library = Path(sys.argv[1] if len(sys.argv) > 1 else "/usr/lib/R/site-library").resolve()
    human_database = r_library / "org.Hs.eg.db" / "extdata" / "org.Hs.eg.sqlite"
    build_golub(r_library, human_database)
    build_go(r_library / "GO.db" / "extdata" / "GO.sqlite", human_database)
