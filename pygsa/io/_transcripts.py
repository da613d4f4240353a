"""From transcripts to genes."""

import re

import numpy as np
import pandas as pd

from pygsa._messages import examples, option
from pygsa.io._table import read_table
from pygsa.io.columns import plain_name
from pygsa.io.text import FilePath, open_text, suffix_of
from pygsa.record import mention, warn
from pygsa.stats.arrays import Floats

_FIELDS = ("transcript_id", "gene_id", "gene_name")
_VERSION = re.compile(r"\.\d+$")


def is_gtf(path: FilePath) -> bool:
    return suffix_of(path) in (".gtf", ".gff", ".gff3")


def read_gtf(path: FilePath) -> pd.DataFrame:
    """The ``transcript_id``, ``gene_id`` and ``gene_name`` of each transcript in a GTF file, or GENCODE's GFF3."""
    transcript, *gene = (re.compile(rf'{field}[ =]"?([^";\n]*)') for field in _FIELDS)
    found: dict[str, list[str | None]] = {}
    with open_text(path) as text:
        for line in text:
            if (named := transcript.search(line)) and named[1] not in found:
                found[named[1]] = [match and match[1] for match in (field.search(line) for field in gene)]
    table = pd.DataFrame([[name, *rest] for name, rest in found.items() if name and rest[0]], columns=list(_FIELDS))
    if table.empty:
        raise ValueError(f"{path} has no line with a transcript_id and a gene_id. Use the annotation's GTF file.")
    return table


def genes_of(transcripts: pd.Index, path: FilePath) -> pd.DataFrame:
    """Each transcript's gene, or NaN, and the gene's name if the GTF file or table has a column for it."""
    table = (
        read_gtf(path) if is_gtf(path) else pd.DataFrame(read_table(path, listing=[transcripts]).headless().columns).T
    )
    # Ensembl's sequences have a version in their names, and its annotations do not.
    for spell in (pd.Index, _unversioned):
        wanted, columns = spell(transcripts), [spell(table[name].fillna("")) for name in table]
        known = [wanted.isin(column).sum() for column in columns]
        if max(known) > 0.9 * len(wanted):
            break
    key = int(np.argmax(known))
    # The first row may be a header. It tells the genes from R's row numbers and from other names for the transcripts.
    heads = {i: plain_name(cell) for i, cell in enumerate(table.iloc[0]) if i != key and (i or cell)}
    wanted_first = sorted(heads, key=lambda i: not heads[i].startswith(("gene", "ensemblgene")))
    others = [table.iloc[:, i] for i in wanted_first if not re.search("transcript|^tx(id|name)", heads[i])]
    if not known[key] or not others:
        raise ValueError(
            f"{path} gives no gene for transcripts such as {examples(transcripts, 3)}. With {option('transcripts')}, "
            "name the GTF file that the index was built from, or a table of transcripts and their genes."
        )
    genes = pd.DataFrame(dict(zip(("gene", "gene_name"), others, strict=False))).set_axis(columns[key])
    genes = genes.mask(genes.isin(["", "NA"]))
    return genes[~genes.index.duplicated()].reindex(wanted).set_axis(transcripts)


def _unversioned(names: pd.Index | pd.Series) -> pd.Index:
    return pd.Index([_VERSION.sub("", name.partition("|")[0]) for name in names])


def gene_counts(reads: pd.DataFrame, lengths: Floats, genes: pd.Series) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Counts that a switch to a longer transcript does not raise, and the plain sums (Soneson et al. 2015).

    A gene's abundance is scaled by its mean length over the samples, and then to each sample's total of reads.
    """
    if (lost := genes.isna().to_numpy()).any():
        share = float(reads[lost].to_numpy().sum() / reads.to_numpy().sum())
        text = f"Left out {lost.sum():,} transcripts, with {share:.1%} of the reads, whose gene is not known"
        warn("unknown_transcripts", f"{text}: {examples(reads.index[lost])}.", count=int(lost.sum()), share=share)
    by_gene = genes.to_numpy()
    summed = reads.groupby(by_gene).sum()
    abundance = (reads / np.where(lengths > 0, lengths, np.inf)).groupby(by_gene).sum()
    length = summed / abundance.where(abundance > 0)
    # A sample without reads for a gene says nothing of its length, and takes the others' geometric mean.
    length = length.mask(length.isna(), np.exp(np.log(length).mean(axis=1)), axis=0)
    scaled = abundance.mul(length.mean(axis=1).fillna(0), axis=0)
    mention(
        "length_scaled",
        f"The counts of {len(summed):,} genes are corrected for differences in transcript length between the samples. "
        f"For libraries of 3' ends, use the plain sums with {option('layer', 'reads')}.",
    )
    return scaled * (summed.sum() / scaled.sum()).fillna(0), summed
