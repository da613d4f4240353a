"""The commands and their flags."""

import logging
import os
import re
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import pygsa
from pygsa._messages import log
from pygsa.methods import KINDS, METHODS

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _flag(panel: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, show_default=False, **settings)


_INPUT, _DESIGN, _METHOD, _GENES = "Input", "Design", "Method", "Picking genes (ora, topgo, spia)"
_Output = Annotated[Path | None, typer.Option("--output", "-o", help="The folder to write to.", show_default=False)]


def analyse(
    context: typer.Context,
    data: Annotated[Path, typer.Argument(help="Expression data or, without a design, a ranking or list of genes.")],
    output: _Output = None,
    sets: Annotated[list[Path] | None, _flag(_INPUT, "Gene sets, such as a GMT file. Repeat it for several.")] = None,
    go: Annotated[str | None, _flag(_INPUT, "Use the bundled human GO: BP, MF, CC or all.")] = None,
    fetch: Annotated[str | None, _flag(_INPUT, "Download and cache sets: hallmark, reactome, go:BP, …")] = None,
    species: Annotated[str | None, _flag(_INPUT, "For --fetch: human (the default), mouse, rat or zebrafish.")] = None,
    ontology: Annotated[Path | None, _flag(_INPUT, "An OBO file, with --annotations.")] = None,
    annotations: Annotated[Path | None, _flag(_INPUT, "GAF, gene2go, or a table of genes and terms.")] = None,
    taxon: Annotated[int | None, _flag(_INPUT, "The species in --annotations, as an NCBI taxon id.")] = None,
    identifiers: Annotated[str | None, _flag(_INPUT, "symbol; or id for --annotations, entrez for --go.")] = None,
    evidence: Annotated[list[str] | None, _flag(_INPUT, "Keep only annotations with these evidence codes.")] = None,
    exclude_evidence: Annotated[list[str] | None, _flag(_INPUT, "Drop annotations with these, such as IEA.")] = None,
    relations: Annotated[list[str] | None, _flag(_INPUT, "The edges that genes follow, such as is_a,part_of.")] = None,
    pathways: Annotated[list[Path] | None, _flag(_INPUT, "KGML, GPML, SIF, edge tables or a folder of them.")] = None,
    obs: Annotated[Path | None, _flag(_INPUT, "A sample sheet, or a CLS file (whose column is 'class').")] = None,
    subset: Annotated[list[str] | None, _flag(_INPUT, "Keep only these rows.", metavar="COLUMN=VALUE")] = None,
    layer: Annotated[str | None, _flag(_INPUT, "Read this layer instead of X.")] = None,
    gene_symbols: Annotated[str | None, _flag(_INPUT, "The gene annotation that matches the sets.")] = None,
    gene_map: Annotated[Path | None, _flag(_INPUT, "Rename genes by a CHIP, gene_info or two-column file.")] = None,
    collapse: Annotated[str | None, _flag(_INPUT, "The rule that merges duplicate genes, such as mean.")] = None,
    normalize: Annotated[
        bool | None, _flag(_INPUT, "Whether the values are counts. By default, whole numbers are.")
    ] = None,
    read: Annotated[list[str] | None, _flag(_INPUT, "A keyword of the data's reader.", metavar="NAME=VALUE")] = None,
    outcome: Annotated[str | None, _flag(_DESIGN, "The column to test.")] = None,
    group: Annotated[str | None, _flag(_DESIGN, "The level in which positive effects are higher.")] = None,
    reference: Annotated[str | None, _flag(_DESIGN, "The level to compare with, or 'rest'.")] = None,
    event: Annotated[str | None, _flag(_DESIGN, "Makes the outcome a survival time: 1 at an event, else 0.")] = None,
    covariates: Annotated[
        list[str] | None, _flag(_DESIGN, "Columns to adjust for.", "--covariates", "--covariate")
    ] = None,
    block: Annotated[str | None, _flag(_DESIGN, "Pairs or blocks, such as patients.")] = None,
    sample: Annotated[str | None, _flag(_DESIGN, "Pool cells into these samples.")] = None,
    by: Annotated[str | None, _flag(_DESIGN, "One analysis for each level, such as cell type.")] = None,
    independent: Annotated[bool, _flag(_DESIGN, "Every row is its own subject.", "--independent")] = False,
    min_cells: Annotated[int | None, _flag(_DESIGN, "Leave out pooled samples with fewer cells.")] = None,
    formula: Annotated[str | None, _flag(_DESIGN, "A linear model, such as '~ dose * time', with --test.")] = None,
    test: Annotated[str | None, _flag(_DESIGN, "The formula's term or contrast. Without one, ora's test.")] = None,
    method: Annotated[
        list[str] | None, _flag(_METHOD, "See 'pygsa methods'. gsea by default.", "--method", "-m")
    ] = None,
    statistic: Annotated[str | None, _flag(_METHOD, "The gene statistic.")] = None,
    min_size: Annotated[int | None, _flag(_METHOD, "The fewest measured genes in a set.")] = None,
    max_size: Annotated[int | None, _flag(_METHOD, "The most measured genes in a set.")] = None,
    permutations: Annotated[int | None, _flag(_METHOD, "Draws for every set.")] = None,
    max_permutations: Annotated[int | None, _flag(_METHOD, "The most draws for a promising set.")] = None,
    algorithm: Annotated[str | None, _flag(_METHOD, "topgo's algorithm, such as elim.")] = None,
    namespace: Annotated[str | None, _flag(_METHOD, "topgo's namespace: BP, MF, CC or all.")] = None,
    rng: Annotated[int | None, _flag(_METHOD, "The seed.", "--rng", "--seed")] = None,
    n_jobs: Annotated[int | None, _flag(_METHOD, "Threads. By default, every core.")] = None,
    option: Annotated[
        list[str] | None, _flag(_METHOD, "Any other keyword of the method.", metavar="NAME=VALUE")
    ] = None,
    universe: Annotated[Path | None, _flag(_GENES, "A list of the genes that could have been picked.")] = None,
    top: Annotated[int | None, _flag(_GENES, "This many of the strongest genes.")] = None,
    fraction: Annotated[float | None, _flag(_GENES, "This share of the genes.")] = None,
    padj: Annotated[float | None, _flag(_GENES, "Genes with at most this FDR.")] = None,
    lfc: Annotated[float | None, _flag(_GENES, "Genes with at least this log fold change.")] = None,
    direction: Annotated[str | None, _flag(_GENES, "up, down or both.")] = None,
) -> None:
    flags = {name: value for name, value in locals().items() if value is not None and name != "context"}
    from pygsa.cli import _commands

    raise typer.Exit(getattr(_commands, str(context.info_name))(flags))


# These take the same flags, so that checking an analysis means changing one word.
app.command("run", help="Test gene sets, and write results.tsv and report.html.")(analyse)
app.command("validate", help="Put the same question to R. Exits with 1 if it disagrees.")(analyse)
app.command("compare", help="Run each --method on one question, and count what they agree on.")(analyse)
app.command("calibrate", help="Measure each --method's false positive rate under shuffled outcomes.")(analyse)


@app.command()
def demo(output: _Output = None) -> None:
    """Compare two leukaemias on the bundled data, and write a report to pygsa-demo."""
    from pygsa.cli import _commands

    _commands.demo(output or Path("pygsa-demo"))


@app.command()
def methods() -> None:
    """List the set tests, and the questions that each answers."""
    for method in METHODS.values():
        takes = [*(KINDS[kind] for kind in method.kinds), *(f"gene {what}" for what in method.takes)]
        typer.echo(f"{method.name}: {method.title} ({method.hypothesis}; unit: {method.unit})\n    {'; '.join(takes)}")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"pygsa {pygsa.__version__}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Gene set analysis: one design, one result table, checked against R."""


def _set_up_process() -> None:
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    # A KeyboardInterrupt can be swallowed, or wait for other threads, while a kernel compiles. Ctrl-C must not.
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))


def main() -> None:
    """Run the command line. A mistake in the input gives one message and status 2."""
    _set_up_process()
    try:
        app(prog_name="pygsa")
    except (ValueError, OSError) as error:
        message = (
            f"{error.filename}: {error.strerror}." if isinstance(error, OSError) and error.filename else str(error)
        )
        if re.search(r"\w=", message):
            message += (
                " (On the command line, a keyword has a flag of its name, or else is --option NAME=VALUE; for reading "
                "the data, --read NAME=VALUE.)"
            )
        typer.echo(f"Error: {message}", err=True)
        sys.exit(2)
