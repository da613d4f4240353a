"""What the commands do. Each returns its exit status."""

import inspect
import json
import signal
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

import pygsa
from pygsa import io, tl
from pygsa.cli._request import Flags, Request, read_request
from pygsa.io._output import check_not_input, whole_file
from pygsa.methods import METHODS, get_method
from pygsa.tl._run import STUDY_OPTIONS, resolve_options
from pygsa.tl._stored import describe_run

Writer = Callable[[Path], object]
_SHARED = (*(name for name in STUDY_OPTIONS if name != "universe"), "min_size", "max_size", "permutations", "rng")


def run(flags: Flags) -> int:
    _run(_with_output(flags, "results.tsv", "report.html", "params.json"))
    return 0


def demo(output: Path) -> None:
    design = pygsa.Design("subtype", group="AML", reference="ALL")
    typer.echo("Acute myeloid against lymphoblastic leukaemia (Golub et al. 1999), on GO biological processes.")
    _run(Request(pygsa.datasets.golub(), pygsa.datasets.go("BP"), design, ["camera"], {}, output, []))


def validate(flags: Flags) -> int:
    request = _as_method_takes(read_request(flags))
    try:
        result = pygsa.r.validate(request.methods[0], request.data, request.sets, request.design, **request.options)
    except (pygsa.r.RMissingError, pygsa.r.RError) as error:
        raise ValueError(str(error)) from None
    typer.echo(result)
    _write(request, {"validation.tsv": partial(io.write_table, result.table), "agreement.png": _figure(result.plot)})
    return 0 if result.passed else 1


def compare(flags: Flags) -> int:
    request = _with_output(flags, "results.tsv", "overlap.tsv", "overlap.png")
    table = _several(tl.compare, request, (*_SHARED, "max_permutations"))
    counts = tl.overlap(table)
    typer.echo(f"Sets with p < 0.05 that both methods find:\n{counts.to_string()}")
    files: dict[str, Writer] = {
        "results.tsv": partial(io.write_table, table),
        "overlap.tsv": partial(io.write_table, counts.reset_index(names="method")),
        "overlap.png": _figure(partial(pygsa.pl.overlap, table)),
    }
    _write(request, files)
    return 0


def calibrate(flags: Flags) -> int:
    request = read_request(flags)
    result = _several(tl.calibrate, request, (*_SHARED, "rounds", "alpha"))
    typer.echo(result)
    files: dict[str, Writer] = {
        "calibration.tsv": partial(io.write_table, result.summary),
        "calibration.png": _figure(partial(pygsa.pl.calibration, result)),
    }
    _write(request, files)
    return 0


def _run(asked: Request) -> None:
    request = _as_method_takes(asked)
    name, design = request.methods[0], [request.design] if request.design else []
    if name in ("mediate", "two_stage"):
        options = request.options
        table = _call(getattr(tl, name), request, options)
    else:
        options = resolve_options(get_method(name), request.options)
        table = get_method(name).function(request.data, request.sets, *design, **options)
    params = describe_run(name, request.design, options, sets=request.sets)
    report = partial(pygsa.report, table, data=request.data, sets=request.sets, design=request.design, params=params)
    record = json.dumps(params, indent=2, default=lambda value: np.asarray(value).tolist())
    _show(table)
    files: dict[str, Writer] = {
        "results.tsv": partial(io.write_table, table),
        "report.html": report,
        "params.json": lambda path: path.write_text(record + "\n", encoding="utf-8"),
    }
    _write(request, files)


def _with_output(flags: Flags, *names: str) -> Request:
    """The request, once it is known that its files can be written, so that no long run ends in a refusal."""
    if "output" not in flags:
        raise ValueError("Name the folder for the results with -o FOLDER.")
    if flags["output"].exists() and not flags["output"].is_dir():
        raise ValueError(f"{flags['output']} is a file. -o takes a folder, which is made if it is missing.")
    request = read_request(flags)
    for name in names:
        check_not_input(flags["output"] / name, request.inputs)
    return request


def _as_method_takes(request: Request) -> Request:
    """The request with its one method named, and with expression ranked if that method takes only a ranking."""
    if len(request.methods) > 1:
        raise ValueError("This command takes one --method. 'pygsa compare' runs several.")
    usual = "gsea" if request.design else "ora" if isinstance(request.data, list) else "gsea_preranked"
    request = replace(request, methods=request.methods or [usual])
    if request.design is None and (method := METHODS.get(request.methods[0])) and not method.takes:
        raise ValueError(f"{method.name} needs expression data and a design: give --outcome or --formula.")
    if request.methods != ["gsea_preranked"] or request.design is None:
        return request
    options = dict(request.options)
    own = {name: options.pop(name) for name in ("statistic", "layer", "gene_symbols", "normalize") if name in options}
    return replace(request, data=tl.gene_stats(request.data, request.design, **own), design=None, options=options)


def _several(tool: Callable[..., Any], request: Request, shared: tuple[str, ...]) -> Any:
    """Call a tool that takes several methods, giving each flag to the methods that have it."""
    own = {name: value for name, value in request.options.items() if name not in shared}
    methods = {
        name: {option: value for option, value in own.items() if option in get_method(name).defaults}
        for name in request.methods
    }
    if unused := [option for option in own if not any(option in options for options in methods.values())]:
        raise ValueError(f"No --method that is named has the option {unused[0]!r}. Drop it, or name one that has.")
    common = {name: value for name, value in request.options.items() if name in shared}
    return _call(tool, request, common | {"methods": methods or None})


def _call(tool: Callable[..., Any], request: Request, options: Mapping[str, Any]) -> Any:
    if request.design is None:
        raise ValueError(f"{tool.__name__} needs expression data and a design: give --outcome or --formula.")
    arguments = (request.data, request.sets, request.design)
    try:
        inspect.signature(tool).bind(*arguments, **options)
    except TypeError as error:
        raise ValueError(f"{tool.__name__}: {error}. Set its options with --option NAME=VALUE.") from None
    return tool(*arguments, **options)


def _show(table: pd.DataFrame) -> None:
    typer.echo(f"{(table['padj'] <= 0.05).sum():,} of {len(table):,} tested sets pass 5% FDR.")
    if len(table):
        front = list(table.columns[: table.columns.get_loc("description") + 1])
        top = table[[*front, "size", "effect", "direction", "pval", "padj"]].head(10)
        typer.echo(top.to_string(index=False, max_colwidth=44, float_format="{:.3g}".format))


def _figure(draw: Callable[[], Any]) -> Writer:
    def write(path: Path) -> None:
        import matplotlib

        matplotlib.use("agg")
        draw().figure.savefig(path, dpi=150)

    return write


def _write(request: Request, files: Mapping[str, Writer]) -> None:
    """All of the files or none, so that a folder never mixes two runs."""
    if request.output is None:
        return
    with _interruptible(), ExitStack() as drafts:
        for name, write in files.items():
            write(drafts.enter_context(whole_file(request.output / name, request.inputs)))
    typer.echo(f"Wrote {', '.join(str(request.output / name) for name in files)}")


@contextmanager
def _interruptible() -> Iterator[None]:
    """Let Ctrl-C unwind, so that drafts are removed, where elsewhere it ends the process on the spot."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
