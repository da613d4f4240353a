"""The commands and their flags."""

import inspect
import logging
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import pygsa
from pygsa._messages import log, spelling
from pygsa.cli._process import flush_output, take_over
from pygsa.cli._spelling import Flags
from pygsa.methods import KINDS, KNOWN_METHODS

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_EXAMPLE = "Example: pygsa {} counts.tsv --obs samples.tsv --go BP --outcome condition --reference control -o out"
_DATA, _SETS, _DESIGN, _METHOD = "Data", "Gene sets", "Design", "Method"
_GO, _GENES = "Annotations (--go, --ontology)", "Picking genes (ora, topgo, spia)"
_Texts = list[str] | None
_Paths = list[Path] | None


def _flag(panel: str | None, value: str, text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=value, rich_help_panel=panel, show_default=False)


_Output = Annotated[Path | None, _flag(None, "FOLDER", "The folder to write to.", "--output", "-o")]


def analyse(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="Expression data or, without a design, a ranking or list of genes.")],
    output: _Output = None,
    obs: Annotated[
        Path | None, _flag(_DATA, "FILE", "A sample sheet, or a CLS file (whose column is 'class').")
    ] = None,
    subset: Annotated[_Texts, _flag(_DATA, "COLUMN=VALUE", "Keep only these samples. Repeat it for several.")] = None,
    layer: Annotated[str | None, _flag(_DATA, "NAME", "Read this layer instead of X.")] = None,
    gene_symbols: Annotated[str | None, _flag(_DATA, "COLUMN", "The column that names the genes.")] = None,
    gene_map: Annotated[Path | None, _flag(_DATA, "FILE", "Rename genes or transcripts by a table or GTF.")] = None,
    as_written: Annotated[
        bool | None, _flag(_DATA, " ", "Match genes only by their exact names.", "--as-written")
    ] = None,
    collapse: Annotated[str | None, _flag(_DATA, "RULE", "Merge repeated genes this way, such as mean.")] = None,
    holds: Annotated[
        str | None, _flag(_DATA, "KIND", "If it cannot be told: counts, linear, intensities, log1p or log.")
    ] = None,
    normalize: Annotated[
        bool | None, _flag(_DATA, " ", "Take the values for counts and never thin them, or take them as they are.")
    ] = None,
    read: Annotated[_Texts, _flag(_DATA, "NAME=VALUE", "A keyword of the reader of the data or --sets.")] = None,
    sets: Annotated[_Paths, _flag(_SETS, "FILE", "hallmark, progeny, or a GMT file or the like. Files add up.")] = None,
    signs: Annotated[str | None, _flag(_SETS, "HOW", "pair X_UP with X_DN, split signed sets, or drop signs.")] = None,
    go: Annotated[str | None, _flag(_SETS, "PART", "The bundled GO: BP, MF, CC or all.")] = None,
    fetch: Annotated[str | None, _flag(_SETS, "NAME", "Download and cache reactome, collectri, go:BP, …")] = None,
    species: Annotated[str | None, _flag(_SETS, "NAME", "For --fetch: human (default), mouse, rat, zebrafish.")] = None,
    pathways: Annotated[_Paths, _flag(_SETS, "FILE", "KGML, GPML, SIF, edge tables or a folder of them.")] = None,
    ontology: Annotated[Path | None, _flag(_SETS, "FILE", "An OBO file for --annotations, if not GO.")] = None,
    outcome: Annotated[str | None, _flag(_DESIGN, "COLUMN", "What to test.")] = None,
    reference: Annotated[str | None, _flag(_DESIGN, "LEVEL", "The level to compare with, or 'rest'.")] = None,
    group: Annotated[_Texts, _flag(_DESIGN, "LEVEL", "Where 'up' is higher. Repeat it, or omit it for all.")] = None,
    event: Annotated[str | None, _flag(_DESIGN, "COLUMN", "For a survival time: 1 at an event, else 0.")] = None,
    covariates: Annotated[
        _Texts, _flag(_DESIGN, "COLUMNS", "Adjust for these, as in sex,age.", "--covariates", "--covariate")
    ] = None,
    block: Annotated[str | None, _flag(_DESIGN, "COLUMN", "Pairs or blocks, such as patients.")] = None,
    subject: Annotated[str | None, _flag(_DESIGN, "COLUMN", "Who was measured more than once.")] = None,
    weights: Annotated[str | None, _flag(_DESIGN, "NAME", "A column, a layer, voom, quality or none.")] = None,
    subject_correlation: Annotated[float | None, _flag(_DESIGN, "X", "Fix the correlation within subjects.")] = None,
    sample: Annotated[_Texts, _flag(_DESIGN, "COLUMNS", "Pool cells into these samples, such as donors.")] = None,
    by: Annotated[str | None, _flag(_DESIGN, "COLUMN", "One analysis for each level, such as cell type.")] = None,
    groupby: Annotated[str | None, _flag(_DESIGN, "COLUMN", "Instead of a design: describe these clusters.")] = None,
    independent: Annotated[bool, _flag(_DESIGN, " ", "Every row is its own subject.", "--independent")] = False,
    min_cells: Annotated[int | None, _flag(_DESIGN, "N", "Leave out pooled samples with fewer cells.")] = None,
    formula: Annotated[str | None, _flag(_DESIGN, "TEXT", "A model, such as '~ dose * time', with --test.")] = None,
    test: Annotated[_Texts, _flag(_DESIGN, "TEXT", "A term or contrast, repeatable; else the method's test.")] = None,
    method: Annotated[_Texts, _flag(_METHOD, "NAME", "moderated_test by default.", "--method", "-m")] = None,
    statistic: Annotated[str | None, _flag(_METHOD, "NAME", "The gene statistic, such as moderated_t.")] = None,
    min_size: Annotated[int | None, _flag(_METHOD, "N", "The fewest measured genes in a set.")] = None,
    max_size: Annotated[int | None, _flag(_METHOD, "N", "The most measured genes in a set.")] = None,
    permutations: Annotated[int | None, _flag(_METHOD, "N", "Draws for every set.")] = None,
    max_permutations: Annotated[int | None, _flag(_METHOD, "N", "The most draws for a promising set.")] = None,
    algorithm: Annotated[str | None, _flag(_METHOD, "NAME", "topgo's algorithm, such as elim.")] = None,
    namespace: Annotated[str | None, _flag(_METHOD, "PART", "topgo's namespace: BP, MF, CC or all.")] = None,
    rng: Annotated[int | None, _flag(_METHOD, "N", "The seed.", "--rng", "--seed")] = None,
    n_jobs: Annotated[int | None, _flag(_METHOD, "N", "Threads. By default, every core.")] = None,
    option: Annotated[_Texts, _flag(_METHOD, "NAME=VALUE", "Any other keyword of the method.")] = None,
    universe: Annotated[Path | None, _flag(_GENES, "FILE", "The genes that could have been picked.")] = None,
    top: Annotated[int | None, _flag(_GENES, "N", "This many of the strongest genes.")] = None,
    fraction: Annotated[float | None, _flag(_GENES, "X", "This share of the genes.")] = None,
    padj: Annotated[float | None, _flag(_GENES, "X", "Genes with at most this FDR.")] = None,
    lfc: Annotated[float | None, _flag(_GENES, "X", "Genes with at least this log fold change.")] = None,
    direction: Annotated[str | None, _flag(_GENES, "WAY", "up, down or both.")] = None,
    annotations: Annotated[Path | None, _flag(_GO, "FILE", "GAF, gene2go, or a table of genes and terms.")] = None,
    taxon: Annotated[int | None, _flag(_GO, "N", "The species in --annotations, as an NCBI taxon id.")] = None,
    identifiers: Annotated[str | None, _flag(_GO, "KIND", "symbol; or id for --annotations, entrez for --go.")] = None,
    evidence: Annotated[_Texts, _flag(_GO, "CODES", "Keep only annotations with these evidence codes.")] = None,
    exclude_evidence: Annotated[_Texts, _flag(_GO, "CODES", "Drop annotations with these, such as IEA.")] = None,
    relations: Annotated[_Texts, _flag(_GO, "NAMES", "The edges that genes follow, as in is_a,part_of.")] = None,
) -> None:
    from pygsa.cli import _commands

    flags = {name: value for name, value in context.params.items() if value not in (None, (), [])}
    request = _commands.request_for(str(context.info_name), flags)
    raise typer.Exit(getattr(_commands, str(context.info_name))(request))


_FLAGS = set(inspect.signature(analyse).parameters) - {"context", "data"}
# These take the same flags, so that checking an analysis means changing one word.
for _name, _help in {
    "run": "Test gene sets, and write results.tsv and report.html.",
    "validate": "Put the same question to R. Exits with 1 if it disagrees.",
    "compare": "Run each --method on one question, and count what they agree on.",
    "calibrate": "Measure each --method's false positive rate under shuffled outcomes.",
}.items():
    app.command(_name, help=f"{_help}\n\n{_EXAMPLE.format(_name)}")(analyse)


@app.command()
def demo(output: _Output = None) -> None:
    """Compare two leukaemias on the bundled data, and write a report to pygsa-demo."""
    from pygsa.cli import _commands

    _commands.demo(output or Path("pygsa-demo"))


@app.command()
def methods() -> None:
    """List the set tests, and the questions that each answers."""
    inputs = {**KINDS, "scores": "a ranking of genes", "list": "a list of genes"}
    line = "{:<16}{:<16}{:<12}{:<10}{}".format
    typer.echo(line("Method", "Hypothesis", "Replicates", "Takes", "Name"))
    for method in KNOWN_METHODS.values():
        takes = "".join(str(i) if kind in method.kinds + method.takes else "-" for i, kind in enumerate(inputs, 1))
        typer.echo(line(method.name, method.hypothesis, method.unit, takes, method.title))
    typer.echo("".join(f"\n{i}  {text}" for i, text in enumerate(inputs.values(), 1)))
    typer.echo(
        "\nA competitive test asks whether a set changes more than other genes; a self-contained one,\n"
        "whether it changes at all. Tests whose replicates are genes overstate significance."
    )


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"pygsa {pygsa.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, metavar=" ", help="Show the version.")
    ] = False,
) -> None:
    """Gene set analysis: one design, one result table, checked against R. To see it work: pygsa demo"""


def _set_up_process() -> None:
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    take_over()


def main() -> None:
    """Run the command line. A mistake in the input gives one message and status 2."""
    _set_up_process()
    token = spelling.set(Flags(_FLAGS))
    try:
        app(prog_name="pygsa")
    except (ValueError, OSError) as error:
        about_a_file = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
        typer.echo(f"Error: {about_a_file or error}", err=True)
        sys.exit(2)
    finally:
        spelling.reset(token)
        flush_output()
