"""Rebuild pygsa/datasets/data from installed R packages, which R must be able to find.

apt-get install r-bioc-multtest r-bioc-go.db r-bioc-org.hs.eg.db r-bioc-progeny
micromamba create -p FOLDER -c conda-forge --no-deps r-babelgene=22.9 r-msigdbr=7.5.1
R_LIBS=FOLDER/lib/R/library python scripts/build_bundled_data.py
"""

import sqlite3
import subprocess
from contextlib import closing
from io import BytesIO
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd
import rdata

TARGET = Path(__file__).parents[1] / "pygsa" / "datasets" / "data"
TAXA = {"mouse": "10090", "rat": "10116", "zebrafish": "7955", "fly": "7227", "worm": "6239", "yeast": "4932"}
# An orthologue needs this many of HCOP's databases. More than this many equally good ones are ambiguous.
LEAST_SUPPORT, MOST_TIED = 3, 3


def r(code: str) -> bytes:
    return subprocess.run(["Rscript", "-e", code], check=True, capture_output=True).stdout


def package_file(package: str, path: str) -> Path:
    return Path(r(f"cat(find.package('{package}'))").decode()) / path


def r_table(package: str, store: str, expression: str) -> pd.DataFrame:
    """A table from a package's stored objects, as text. The package's own dependencies are not needed."""
    load = f"invisible(lazyLoad('{package_file(package, store)}'))"
    text = r(f"{load}; write.csv({expression}, row.names = FALSE, na = '')")
    return pd.read_csv(BytesIO(text), dtype=str, keep_default_na=False, na_values=[""])


def query(database: Path, sql: str) -> pd.DataFrame:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
        return pd.read_sql(sql, connection)


def write(table: pd.DataFrame, name: str) -> None:
    # Without a time stamp, the same packages give the same bytes.
    table.to_csv(TARGET / f"{name}.tsv.gz", sep="\t", index=False, compression={"method": "gzip", "mtime": 0})
    print(f"{name}: {len(table):,} rows")


def build_golub(human: Path) -> None:
    study = rdata.read_rda(package_file("multtest", "data/golub.RData"), default_encoding="ascii")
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


def human_symbols(human: Path, msigdb: pd.DataFrame) -> pd.Series:
    """Each Entrez id's symbol. NCBI's differs from the nomenclature committee's for mitochondrial genes."""
    genes = query(
        human,
        "SELECT gene_id AS entrez, symbol FROM genes JOIN gene_info USING (_id) JOIN genetype USING (_id) "
        "WHERE gene_type != 'biological-region' ORDER BY gene_type = 'unknown', _id",
    )
    approved = msigdb[msigdb["symbol"].str.startswith("MT-")].groupby("entrez")["symbol"].first()
    symbols = genes["entrez"].map(approved).fillna(genes["symbol"]).set_axis(genes["entrez"])
    # A few phenotypes and unplaced loci bear the symbol of a gene.
    return symbols.drop_duplicates().rename("symbol")


def build_go(go: Path, human: Path, symbols: pd.Series) -> None:
    terms = query(
        go,
        "SELECT go_id AS term, term AS name, ontology AS namespace, (SELECT group_concat(secondary, ' ') "
        "FROM go_synonym WHERE go_synonym._id = go_term._id) AS alt_ids FROM go_term WHERE go_id != 'all' ORDER BY 1",
    )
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
        human, "SELECT DISTINCT gene_id AS entrez, go_id AS term, evidence FROM go JOIN genes USING (_id)"
    )
    annotations.insert(0, "symbol", annotations["entrez"].map(symbols))
    annotations = annotations[annotations["term"].isin(terms["term"])].dropna()
    write(terms, "go_terms")
    write(edges.sort_values(list(edges)), "go_edges")
    write(annotations.sort_values(list(annotations)), "go_annotations")


def build_hallmark(symbols: pd.Series) -> None:
    table = r_table(
        "msigdbr",
        "R/sysdata",
        "merge(merge(subset(msigdbr_genesets, gs_cat == 'H'), msigdbr_geneset_genes), msigdbr_genes)",
    )
    table["gene"] = table["human_entrez_gene"].map(symbols).fillna(table["human_gene_symbol"])
    sets = table.groupby(["gs_name", "gs_description"])["gene"].agg(lambda genes: " ".join(sorted(set(genes))))
    write(sets.reset_index().set_axis(["name", "description", "genes"], axis=1), "hallmark")


def build_progeny() -> None:
    for species in ("human", "mouse"):
        table = r_table("progeny", "data/Rdata", f"model_{species}_full").astype({"weight": float, "p.value": float})
        table = table[table["p.value"] < 0.05].sort_values(["pathway", "p.value", "gene"])
        write(table[["pathway", "gene", "weight"]].round(8), f"progeny_{species}")


def human_tables(human: Path, symbols: pd.Series, msigdb: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each kind of name, pairs of a name and a symbol."""

    def pairs(table: str, column: str) -> pd.DataFrame:
        found = query(human, f"SELECT {column} AS name, gene_id AS entrez FROM {table} JOIN genes USING (_id)")
        return found.assign(symbol=found["entrez"].map(symbols)).dropna()[["name", "symbol"]].drop_duplicates()

    # NCBI and Ensembl (through MSigDB) each link the other's ids. A link that both make wins over a read-through's.
    theirs = pd.DataFrame({"name": msigdb["ensembl"], "symbol": msigdb["entrez"].map(symbols)}).drop_duplicates()
    ensembl = pd.concat([pairs("ensembl", "ensembl_id"), theirs]).value_counts().reset_index(name="support")
    ensembl["support"] += ~ensembl["symbol"].str.match(r"LOC\d") / 2
    aliases = pairs("alias", "alias_symbol")
    return {
        "entrez": symbols.reset_index(),
        "ensembl": best(ensembl, "name", 1)[["name", "symbol"]],
        "uniprot": pairs("uniprot", "uniprot_id"),
        "alias": aliases[~aliases["name"].isin(symbols) & aliases["name"].str.contains("[A-Za-z]")],
    }


def best(pairs: pd.DataFrame, side: str, most_tied: int) -> pd.DataFrame:
    """The best supported pairs for each gene on this side. One with too many of them has none."""
    top = pairs[pairs["support"] == pairs.groupby(side)["support"].transform("max")]
    return top[top.groupby(side)[side].transform("size") <= most_tied]


def species_tables(hcop: pd.DataFrame, symbols: pd.Series) -> dict[str, pd.DataFrame]:
    """The same for another species, and its orthologues in both directions."""
    genes = hcop.assign(symbol=hcop["symbol"].fillna(hcop["ensembl"]), support=hcop["support_n"].astype(int))
    # Some of HCOP's Entrez ids are those of an overlapping locus, so the symbol comes first.
    named = genes["human_symbol"].where(genes["human_symbol"].isin(symbols))
    genes["human"] = named.fillna(genes["human_entrez"].map(symbols))
    pairs = genes.groupby(["human", "symbol"], as_index=False)["support"].max()
    # Nomenclature committees give orthologues one name, which settles close calls within a family.
    pairs.loc[pairs["human"].str.upper() == pairs["symbol"].str.upper(), "support"] = pairs["support"].max() + 1
    pairs = pairs[pairs["support"] >= LEAST_SUPPORT]
    ids = {kind: genes[[kind, "symbol"]].dropna().drop_duplicates() for kind in ("entrez", "ensembl")}
    return {kind: table.drop_duplicates(kind, keep=False) for kind, table in ids.items()} | {
        "symbol": genes[["symbol", "symbol"]].dropna(),
        "from_human": best(pairs, "human", MOST_TIED)[["human", "symbol"]],
        "to_human": best(pairs, "symbol", MOST_TIED)[["symbol", "human"]],
    }


def rodent_aliases(own: dict[str, pd.DataFrame], human_aliases: pd.DataFrame) -> pd.DataFrame:
    """Mouse and rat genes are renamed together with their human orthologues, so they get those names, capitalised."""
    mutual = own["from_human"].merge(own["to_human"]).drop_duplicates("human", keep=False)
    mutual = mutual.drop_duplicates("symbol", keep=False).set_index("human")["symbol"]
    names = pd.concat([human_aliases, pd.DataFrame({"name": mutual.index, "symbol": mutual.index})])
    names = names[names["name"].str.fullmatch(r"[A-Z][A-Z\d]{3,}")]
    names = names.assign(name=names["name"].str.capitalize(), symbol=names["symbol"].map(mutual))
    # A name that also stands for a human gene with no single orthologue could be that gene's.
    names = names[~names["name"].isin(names["name"][names["symbol"].isna()])]
    return names[~names["name"].isin(own["symbol"].iloc[:, 0])]


def build_genes(human: Path, symbols: pd.Series, msigdb: pd.DataFrame) -> None:
    """An archive of two-column tables, so that a run reads only those that it needs."""
    hcop = r_table("babelgene", "R/sysdata", "orthologs_df[names(orthologs_df) != 'support']")
    tables = {"human": human_tables(human, symbols, msigdb) | {"symbol": pd.concat([symbols, symbols], axis=1)}}
    tables |= {species: species_tables(hcop[hcop["taxon_id"] == taxon], symbols) for species, taxon in TAXA.items()}
    for species in ("mouse", "rat"):
        tables[species]["alias"] = rodent_aliases(tables[species], tables["human"]["alias"])
    with ZipFile(TARGET / "genes.zip", "w") as archive:
        for species, kinds in tables.items():
            for kind, pairs in kinds.items():
                pairs = pairs.set_axis(["name", "symbol"], axis=1).drop_duplicates().sort_values(["name", "symbol"])
                joined = pairs.groupby("name")["symbol"].agg("|".join)
                text = "\n".join(joined if kind == "symbol" else joined.index + "\t" + joined)
                archive.writestr(ZipInfo(f"{species}/{kind}.tsv"), text, ZIP_DEFLATED, 9)
                print(f"{species}/{kind}: {len(joined):,} names")


if __name__ == "__main__":
    human_database = package_file("org.Hs.eg.db", "extdata/org.Hs.eg.sqlite")
    msigdb_genes = r_table("msigdbr", "R/sysdata", "msigdbr_genes[-1]").set_axis(
        ["symbol", "entrez", "ensembl"], axis=1
    )
    symbol_of = human_symbols(human_database, msigdb_genes)
    build_golub(human_database)
    build_go(package_file("GO.db", "extdata/GO.sqlite"), human_database, symbol_of)
    build_hallmark(symbol_of)
    build_progeny()
    build_genes(human_database, symbol_of, msigdb_genes)
