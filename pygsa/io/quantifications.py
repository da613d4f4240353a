"""A folder with a file of counts for each sample."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pygsa._messages import examples, option
from pygsa.io._matrix import Matrix
from pygsa.io._numbers import is_number
from pygsa.io._rows import open_rows
from pygsa.io._samples import SampleSheet
from pygsa.io._table import read_table
from pygsa.io._transcripts import gene_counts, genes_of
from pygsa.io.columns import TALLIES
from pygsa.io.text import FilePath, suffix_of
from pygsa.record import mention
from pygsa.stats.arrays import Floats


class _Layout(NamedTuple):
    """A program's file. The first column names the rows."""

    ending: str
    #: The columns of reads and of effective lengths. Files that have none have no header.
    columns: tuple[str, ...] = ()
    transcripts: bool = False


#: The best first, for a folder that holds several kinds.
_LAYOUTS = {
    "RSEM": _Layout(".genes.results", ("expected_count", "effective_length")),
    "salmon, by gene": _Layout("quant.genes.sf", ("NumReads", "EffectiveLength")),
    "salmon": _Layout(".sf", ("NumReads", "EffectiveLength"), transcripts=True),
    "kallisto": _Layout("abundance.tsv", ("est_counts", "eff_length"), transcripts=True),
    "RSEM, by transcript": _Layout(".isoforms.results", ("expected_count", "effective_length"), transcripts=True),
    "STAR": _Layout("ReadsPerGene.out.tab"),
}
_TEXT = (".txt", ".tsv", ".csv", ".tab", ".tabular", ".count", ".counts", ".htseq", ".out")
# A stranded library has nine tenths or more of its reads on one strand, and an unstranded one half.
_STRANDED = 0.8


def is_folder(path: FilePath) -> bool:
    """Whether the path is a folder, and no zarr store."""
    place = Path(path).expanduser()
    is_zarr = suffix_of(path) == ".zarr" or any((place / name).exists() for name in ("zarr.json", ".zgroup"))
    return place.is_dir() and not is_zarr


def holds_transcripts(path: FilePath) -> bool:
    """Whether the path is a folder whose counts are of transcripts, for which a map to genes is meant."""
    return is_folder(path) and _files(path, mapped=True)[1].transcripts


def refuse_one_sample(names: Sequence[str], path: FilePath) -> None:
    """The columns of one sample's file must not pass for samples."""
    if any(layout.columns and set(layout.columns) <= set(names) for layout in _LAYOUTS.values()):
        raise ValueError(
            f"{path} has the counts and lengths of a single sample. Give the folder that holds every sample's file."
        )


def read_folder(
    folder: FilePath, listing: SampleSheet | None, transcripts: FilePath | None
) -> tuple[Matrix, dict[str, Floats]]:
    """Genes in rows, and the layers."""
    program, layout, files = _files(folder, mapped=transcripts is not None)
    paths = [file.relative_to(Path(folder).expanduser()).as_posix() for file in files]
    names = _sample_names(paths)
    if listing is not None:
        # The sheet may name a sample as its folder does, or as its file does.
        listed = listing.select(max(names, paths, key=lambda spelled: listing.find(spelled).notna().sum()))
        files, names = [file for file, name in zip(files, listed, strict=True) if name], list(listed.dropna())
    rows, first = _read(files[0], layout)
    values = np.stack([first, *(_in_order(*_read(file, layout), rows, file, files[0]) for file in files[1:])], axis=2)
    mention("folder", f"{folder}: read {len(files):,} files of {program}.", program=program)
    samples = pd.DataFrame(index=pd.Index(names, dtype=object))
    if not layout.columns:
        counted = _strand(values[:, ~rows.isin(TALLIES)]) if len(values) == 3 else -1
        return Matrix(values[counted], pd.DataFrame(index=rows), samples), {}
    genes = _genes(folder, rows, transcripts) if layout.transcripts else pd.DataFrame({"gene": rows})
    counts, reads = gene_counts(pd.DataFrame(values[0], rows), values[1], genes["gene"])
    described = genes.drop_duplicates("gene").set_index("gene").loc[counts.index].astype("category")
    return Matrix(counts.to_numpy(), described, samples), {"reads": reads.to_numpy()}


def _files(folder: FilePath, mapped: bool) -> tuple[str, _Layout, list[Path]]:
    place = Path(folder).expanduser()
    # Unlike rglob, these patterns follow the links that workflow managers make.
    files = sorted(file for depth in range(4) for file in place.glob("*/" * depth + "[!.]*") if file.is_file())
    if mapped and any(file.name.startswith("quant.sf") for file in files):  # The user's map overrules salmon's own.
        files = [file for file in files if "quant.genes.sf" not in file.name]
    for program, layout in _LAYOUTS.items():
        if found := [file for file in files if file.name.removesuffix(".gz").endswith(layout.ending)]:
            return program, layout, found
    if found := [file for file in files if suffix_of(file) in _TEXT and _has_counts(file)]:
        return "counts", _Layout(""), found
    raise ValueError(
        f"{folder} holds no file of salmon, kallisto, RSEM, STAR, HTSeq or featureCounts. Give a folder with one for "
        "each sample, under the name that the program gave it, or one table of all the samples."
    )


def _has_counts(file: Path) -> bool:
    """Whether it has genes and one column of counts, as HTSeq's files do and featureCounts' for one sample."""
    with open_rows(file) as rows:
        body = [row.filled for row in rows.preview(20) if not row.is_comment]
    is_narrow = bool(body) and (len(body[0]) == 2 or body[0][-2:-1] == ["Length"])
    is_summary = bool(body) and body[0][0] == "Status"
    return is_narrow and not is_summary and all(cells[1:] and cells[-1].isdecimal() for cells in body[1:] or body)


def _sample_names(paths: list[str]) -> list[str]:
    """The paths without the folders and the ending that they all share."""
    start = len(shared) + 1 if paths[1:] and (shared := posixpath.commonpath(paths)) else 0
    endings = (paths[0][found.start() :] for found in re.finditer(r"[./]|_?ReadsPerGene", paths[0]))
    ending = next((ending for ending in endings if all(path[start:].endswith(ending) for path in paths)), "")
    return [path[start:].removesuffix(ending) for path in paths]


def _read(file: Path, layout: _Layout) -> tuple[pd.Index, Floats]:
    """The rows' names, and the columns that matter."""
    table = read_table(file)
    if layout.columns:
        if absent := [name for name in layout.columns if name not in table.names]:
            raise ValueError(f"{file} has no column {absent[0]!r}. Use the file as its program wrote it.")
        wanted = [table.names.index(name) for name in layout.columns]
    else:
        table = table.headless() if is_number(table.names[-1]) else table
        wanted = list(range(1, len(table.names))) if layout.ending else [len(table.names) - 1]
    return pd.Index(table.columns[0], dtype=object), np.array(list(table.numbers(wanted, ".").values()))


def _in_order(rows: pd.Index, values: Floats, wanted: pd.Index, file: Path, first: Path) -> Floats:
    if rows.equals(wanted):
        return values
    if len(odd := rows.symmetric_difference(wanted)) or rows.has_duplicates:
        raise ValueError(
            f"{file} and {first} do not list the same genes or transcripts: only one has {examples(odd)}. One may be "
            "truncated. Count every sample against the same reference."
        )
    return values[:, rows.get_indexer(wanted)]


def _strand(values: Floats) -> int:
    """Which of STAR's columns suits the libraries: both strands, the first read's, or the second's."""
    totals = values.sum(axis=1)
    column = next((i for i in (1, 2) if (totals[i] > _STRANDED * (totals[1] + totals[2])).all()), 0)
    kind = ("unstranded", "forward-stranded", "reverse-stranded")[column]
    mention("strand", f"Took STAR's column for {kind} libraries, going by the reads on each strand.", strand=kind)
    return column


def _genes(folder: FilePath, rows: pd.Index, transcripts: FilePath | None) -> pd.DataFrame:
    # nf-core leaves its map beside the samples.
    if transcripts := transcripts or min(Path(folder).expanduser().glob("*tx2gene*"), default=None):
        return genes_of(rows, transcripts)
    fields = [name.split("|") for name in rows]
    if all(len(parts) > 5 for parts in fields):  # GENCODE's sequences carry their gene.
        return pd.DataFrame([(parts[1], parts[5]) for parts in fields], columns=["gene", "gene_name"])
    raise ValueError(
        f"{folder} counts transcripts, such as {examples(rows, 2)}. Say which gene each belongs to with "
        f"{option('transcripts', 'FILE')}: the GTF file of the index, or a table of transcripts and genes."
    )
