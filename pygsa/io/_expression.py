"""Reading expression data, with its sample annotations, into an AnnData."""

import warnings
from pathlib import Path
from typing import Any, Literal

import anndata
import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._docstrings import FILES, documented
from pygsa._messages import check_choice, examples, option
from pygsa.io._cls import read_cls
from pygsa.io._gct import is_gct, read_gct, read_res
from pygsa.io._geo import is_series_matrix, read_series_matrix
from pygsa.io._matrix import Matrix, read_matrix
from pygsa.io._proteins import as_intensities
from pygsa.io._rows import open_rows
from pygsa.io._samples import SampleSheet
from pygsa.io._table import read_header, real_genes
from pygsa.io.columns import SAMPLE_COLUMNS, has_proteins, plain_name
from pygsa.io.quantifications import holds_transcripts, is_folder, read_folder, refuse_one_sample
from pygsa.io.text import R_SUFFIXES, FilePath, suffix_of
from pygsa.record import mention, warn


@documented(FILES)
def read_expression(
    path: FilePath,
    obs: FilePath | pd.DataFrame | None = None,
    *,
    samples: Literal["rows", "columns"] | None = None,
    unlisted: Literal["auto", "error", "drop"] = "auto",
    transcripts: FilePath | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    backed: bool = False,
    name: str | None = None,
    assay: str | None = None,
) -> AnnData:
    r"""Read expression data, and the sample sheet that describes it.

    The values are not normalised here: each test does what they call for.

    Parameters
    ----------
    path
        A table (CSV, TSV or xlsx), a GEO series matrix, GCT 1.2 or 1.3, RES, h5ad, zarr, or an R object (rds, rda or
        RData). Or a folder with a file for each sample from salmon, kallisto, RSEM, STAR, HTSeq or featureCounts. Text
        may be gzipped. A table's columns of text become annotations.
    obs
        The sample sheet, as a file or a table. It is joined by sample name, and says which columns or files are the
        samples. It may also be a CLS file, which has no names and goes by position; its column is ``class``.
    samples
        Whether the samples are the ``"rows"`` or the ``"columns"`` of a table or R matrix. By default the sample sheet
        settles it. Without one they are the columns, unless the first column has a name such as ``sample``.
    unlisted
        What to do about samples that the sheet does not list: ``"drop"`` them, or stop with an ``"error"``. By default
        they are left out with a warning, unless the sheet also has rows that match nothing, which suggests a
        misspelling.
    transcripts
        For a folder that counts transcripts: a GTF file, or a table of transcripts and their genes.
    backed
        Leave the matrix of an h5ad file or zarr store on disk, to be read a block at a time.
    name, assay
        The object in an R file, and its assay, where there are several.

    Returns
    -------
    An AnnData with a row for each sample and a column for each gene. ``obs`` holds the sample sheet, and ``var`` what
    the file says about the genes.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("counts.csv").write_text("gene,s1,s2,s3,s4\nMyc,10,12,50,61\nActb,900,870,910,880\n")
    >>> _ = Path("samples.csv").write_text("sample,genotype\ns1,WT\ns2,WT\ns3,KO\ns4,KO\n")
    >>> adata = pygsa.io.read_expression("counts.csv", obs="samples.csv")
    >>> adata.shape
    (4, 2)
    >>> adata.obs
       sample genotype
    s1     s1       WT
    s2     s2       WT
    s3     s3       KO
    s4     s4       KO
    """
    check_choice("samples axis", samples, (None, "rows", "columns"))
    check_choice("unlisted option", unlisted, ("auto", "error", "drop"))
    suffix = suffix_of(path)
    stored = suffix in (".h5ad", ".zarr") or (Path(path).expanduser().is_dir() and not is_folder(path))
    if transcripts and not holds_transcripts(path):
        raise ValueError(f"{option('transcripts')} is for a folder that counts transcripts, and {path} is not one.")
    if backed and not stored:
        raise ValueError(f"{option('backed', True)} needs an h5ad file or a zarr store, and {path} is neither.")
    if (name or assay) and suffix not in R_SUFFIXES:
        raise ValueError(f"{option('name')} and {option('assay')} choose from an R file, and {path} is not one.")
    if ((samples or sheet) and (stored or is_folder(path))) or (sheet and suffix in R_SUFFIXES):
        raise ValueError(f"{option('samples')} and {option('sheet')} describe a table, and {path} is not one.")
    classes = listing = None
    if isinstance(obs, pd.DataFrame) or (obs is not None and suffix_of(obs) != ".cls"):
        listing = SampleSheet(obs, decimal, unlisted)
    elif obs is not None:
        classes = read_cls(obs)
    # Repeated genes are ordinary in files, and AnnData's advice to rename them is no fix.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Variable names are not unique")
        if stored:
            from pygsa.io._stores import read_store

            adata = read_store(path, backed)
        elif suffix in R_SUFFIXES:
            from pygsa.io.r_objects import read_r_expression

            adata = read_r_expression(path, name=name, assay=assay, samples=samples)
        elif is_folder(path):
            adata = _as_anndata(path, *read_folder(path, listing, transcripts))
        else:
            adata = _read_table(path, samples, sheet, decimal, listing, classes)
        if listing is not None:
            return _annotated(*_listed(adata, listing, backed))
        if classes is None:
            return adata
        if len(classes) != adata.n_obs:
            raise ValueError(f"{obs} describes {len(classes):,} samples, and {path} has {adata.n_obs:,}.")
        return _annotated(adata, classes.set_axis(adata.obs_names))


def _read_table(
    path: FilePath,
    samples: str | None,
    sheet: str | None,
    decimal: str | None,
    listing: SampleSheet | None,
    classes: pd.DataFrame | None,
) -> AnnData:
    layers, names = {}, []
    with open_rows(path, sheet=sheet) as rows:
        if suffix_of(path) == ".res":
            matrix, calls = read_res(rows, decimal)
            layers["present"] = (calls == "P").to_numpy(dtype=bool)
        elif suffix_of(path) == ".gct" or is_gct(rows):
            matrix = read_gct(rows, decimal)
        elif is_series_matrix(rows):
            matrix = read_series_matrix(rows, decimal)
        else:
            header, _ = read_header(rows)
            refuse_one_sample(names := header.cells, path)
            if listing is not None:
                in_rows = samples == "rows" or (not samples and plain_name(names[0]) in SAMPLE_COLUMNS)
                listing.read_for([row.cells[0] for row in rows.preview()] if in_rows else names)
            matrix = read_matrix(rows, header, decimal, None if samples == "rows" else listing)
            samples = samples or _sample_axis(path, matrix, listing, classes)
    adata = _as_anndata(path, matrix, layers, samples)
    if has_proteins(names) and samples != "rows":
        adata = as_intensities(adata, [name for name in names if name in adata.obs_names], path)
    return adata


def _as_anndata(path: FilePath, matrix: Matrix, layers: dict[str, Any], samples: str | None = None) -> AnnData:
    x, obs, var = matrix
    if samples != "rows":
        x, obs, var, layers = x.T, var, obs, {key: layer.T for key, layer in layers.items()}
    if obs.index.has_duplicates or "" in obs.index:
        raise ValueError(
            f"{path} has repeated or empty sample names: "
            f"{examples(obs.index[obs.index.duplicated() | (obs.index == '')].unique())}. Give each sample its own."
        )
    adata = anndata.AnnData(np.ascontiguousarray(x), obs.rename_axis(None), var.rename_axis(None), layers=layers)
    if not (kept := real_genes(adata.var_names, path)).all():
        adata = adata[:, kept].copy()
    mention("read", f"{path}: read {adata.n_obs:,} samples and {adata.n_vars:,} genes.")
    return adata


def _sample_axis(path: FilePath, matrix: Matrix, listing: SampleSheet | None, classes: pd.DataFrame | None) -> str:
    if listing is not None:
        # Shares, not counts: among thousands of Entrez ids, some equal a sample's number or age by chance.
        in_rows, in_columns = (listing.matches(axis.index) / len(axis) for axis in (matrix.rows, matrix.columns))
        if in_rows == in_columns > 0:
            raise ValueError(
                f"The sheet's names match both axes of {path}. Pass {option('samples', 'rows')} or "
                f"{option('samples', 'columns')}."
            )
        if in_rows or in_columns:
            return "rows" if in_rows > in_columns else "columns"
    if classes is not None and len(matrix.rows) == len(classes) != len(matrix.columns):
        return "rows"
    return "rows" if plain_name(matrix.rows.index.name) in SAMPLE_COLUMNS else "columns"


def _listed(adata: AnnData, listing: SampleSheet, backed: bool) -> tuple[AnnData, pd.DataFrame]:
    """The samples that the sheet lists, under its names, and their rows of it."""
    names = listing.select(adata.obs_names)
    if names.hasnans and backed:
        raise ValueError("Samples cannot be dropped from a backed file. List them in the sheet with empty values.")
    adata = adata[names.notna()].copy() if names.hasnans else adata
    adata.obs_names = names.dropna()
    return adata, listing.rows_for(adata.obs_names)


def _annotated(adata: AnnData, columns: pd.DataFrame) -> AnnData:
    own = [column for column in columns if column in adata.obs]
    if replaced := [column for column in own if adata.obs[column].tolist() != columns[column].tolist()]:
        warn("columns_replaced", f"The sample sheet replaces the data's own {examples(replaced, 10)}.")
    for column, values in columns.items():
        adata.obs[column] = values.array
    return adata
