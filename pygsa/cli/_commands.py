"""What the commands do. Each returns its exit status."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pygsa
from pygsa import io, tl
from pygsa._messages import check_choice, option
from pygsa.analysis.findings import as_results, level_columns, titles
from pygsa.analysis.run import Run
from pygsa.cli._process import interruptible, say
from pygsa.cli._request import Flags, Request, read_request
from pygsa.design.encode import resolve_levels
from pygsa.design.thirds import in_thirds
from pygsa.io.output import check_not_input, whole_file
from pygsa.methods import KNOWN_METHODS, METHODS, Method, get_method
from pygsa.record import Record, recording
from pygsa.reporting.wording import OVERSTATED, question
from pygsa.tl.lineup import Entry

Writer = Callable[[Path], object]

_RESULTS = ("results.tsv", "report.html", "params.json")
_FILES = {
    "run": _RESULTS,
    "compare": (*_RESULTS, "overlap.tsv", "overlap.png"),
    "validate": ("validation.tsv", "agreement.png"),
    "calibrate": ("calibration.tsv", "calibration.png"),
}
_SHARED = ("layer", "mask", "gene_symbols", "normalize", "n_jobs", "min_size", "max_size", "permutations", "rng")
_RANKING_OPTIONS = ("statistic", "layer", "mask", "gene_symbols", "normalize")


def request_for(command: str, flags: Flags) -> Request:
    """The request, once it is known that its files can be written, so that no long run ends in a refusal."""
    if "output" in flags:
        _check_folder(Path(flags["output"]))
    elif command in ("run", "compare"):
        raise ValueError("Name the folder for the results with -o FOLDER.")
    with recording(record := Record()):
        request = read_request(flags)
    for name in _FILES[command] if request.output else ():
        check_not_input(Path(flags["output"], name), request.inputs)
    return replace(request, record=record, asked=request.asked | {"command": shlex.join(["pygsa", *sys.argv[1:]])})


def run(request: Request) -> int:
    given = Run(request.data, request.record)
    entry, asked = _one_method(request, given)
    tested = given if asked is request else Run(asked.data, request.record)
    table = entry.run(tested, asked.sets, asked.design)
    params = tested.params
    if tested is not given:
        params |= {
            name: given.params[name] for name in ("design", "skipped", *_RANKING_OPTIONS) if name in given.params
        }
        table = table.rename(columns={"group": request.design and request.design.by})
    with recording(Record(quiet=True)):
        named = request.design and resolve_levels(*in_thirds(request.design, request.data.obs))
    _show(table, question(named, None, table, params)[1], request.record)
    _write(request, "run", *_results(request, table, given, params))
    return 0


def demo(output: Path) -> None:
    _check_folder(output)
    design = pygsa.Design("subtype", group="AML", reference="ALL")
    say("Acute myeloid against lymphoblastic leukaemia (Golub et al. 1999), on GO biological processes.")
    run(Request(pygsa.datasets.golub(), pygsa.datasets.go("BP"), design, [], {}, output, [], {}))


def validate(request: Request) -> int:
    entry, asked = _one_method(request, Run(request.data))
    try:
        result = pygsa.r.validate(entry.method.name, asked.data, asked.sets, asked.design, **asked.options)
    except (pygsa.r.RMissingError, pygsa.r.RError) as error:
        raise ValueError(str(error)) from None
    say(result)
    _write(request, "validate", partial(io.write_table, result.table), _figure(result.plot))
    return 0 if result.passed else 1


def compare(request: Request) -> int:
    given = Run(request.data, request.record)
    table = _several(tl.compare, replace(request, data=given), (*_SHARED, "max_permutations"))
    counts = tl.overlap(table)
    say(f"Sets with p ≤ 0.05 that both methods find:\n{counts.to_string()}")
    overlap = partial(io.write_table, counts.reset_index(names="method")), _figure(partial(pygsa.pl.overlap, table))
    _write(request, "compare", *_results(request, table, given, given.params), *overlap)
    return 0


def calibrate(request: Request) -> int:
    result = _several(tl.calibrate, request, (*_SHARED, "rounds", "alpha"))
    say(result)
    _write(request, "calibrate", partial(io.write_table, result.summary), _figure(lambda: pygsa.pl.calibration(result)))
    return 0


def _check_folder(folder: Path) -> None:
    folder = folder.expanduser().absolute()
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    if not existing.is_dir():
        raise ValueError(f"{existing} is a file. -o takes a folder, which is made if it is missing.")
    if not os.access(existing, os.W_OK):
        raise ValueError(f"You may not write to {existing}. Name another folder with -o FOLDER.")


def _one_method(request: Request, given: Run) -> tuple[Entry, Request]:
    """The method, and the request as it takes it: with expression ranked, if it takes only a ranking."""
    if len(request.methods) > 1:
        raise ValueError("This command takes one --method. 'pygsa compare' runs several.")
    usual = "moderated_test" if request.design else "ora" if isinstance(request.data, list) else "gsea_preranked"
    method = KNOWN_METHODS[request.methods[0] if request.methods else usual]
    if request.design is None and not method.takes:
        raise _needs_design(method.name)
    if method.kinds or request.design is None:
        return _checked(method, request.options), request
    options = dict(request.options)
    own = {name: options.pop(name) for name in _RANKING_OPTIONS if name in options}
    ranking = tl.gene_stats(given, request.design, **own)
    return _checked(method, options), replace(request, data=ranking, design=None, options=options)


def _checked(method: Method, options: Mapping[str, Any]) -> Entry:
    _check_used(options, [method])
    if method.name == "mediate" and "outcome" not in options:
        raise ValueError("For mediate, --outcome is the exposure. Name what it leads to with --option outcome=COLUMN.")
    return Entry(method, options)


def _check_used(options: Iterable[str], methods: list[Method]) -> None:
    """Refuse an option that none of the methods has, and name those that have it."""
    known = dict.fromkeys(given for method in methods for given in Entry(method).defaults)
    for given in options:
        if given not in known and (
            others := [name for name, other in METHODS.items() if given in Entry(other).defaults]
        ):
            raise ValueError(
                f"{option(given)} is an option of {', '.join(others)}. Name one with --method, or drop it."
            )
        check_choice("option", given, known)


def _several(tool: Callable[..., Any], request: Request, shared: tuple[str, ...]) -> Any:
    """Call a tool that takes several methods, giving each flag to the methods that have it."""
    if request.design is None:
        raise _needs_design(tool.__name__)
    methods = [get_method(name) for name in request.methods]
    own = {name: value for name, value in request.options.items() if name not in shared}
    _check_used(own, methods)
    each = {
        method.name: {name: value for name, value in own.items() if name in Entry(method).defaults}
        for method in methods
    }
    common = {name: value for name, value in request.options.items() if name in shared}
    return tool(request.data, request.sets, request.design, each or None, **common)


def _needs_design(name: str) -> ValueError:
    return ValueError(f"{name} needs expression data and a design. Say what to test with --outcome or --formula.")


def _show(table: pd.DataFrame, direction: str, record: Record) -> None:
    """The strongest sets, named and ordered as in the report."""
    verdict = f"{(passed := (table['padj'] <= 0.05).sum()):,} of {len(table):,} tested sets pass 5% FDR."
    if not passed:
        verdict = next((str(step) for step in record if step.kind == "out_of_reach"), verdict)
    say("\n".join(filter(None, [verdict, direction, OVERSTATED if "genes" in set(table["unit"]) else ""])))
    if len(table):
        top = as_results(table).head(10)
        columns = [*level_columns(top), "gene_set", "size", "effect", "direction", "pval", "padj"]
        top = top.assign(gene_set=titles(top))[columns]
        say(f"\n{top.to_string(index=False, max_colwidth=50, float_format='{:.3g}'.format)}\n")


def _results(request: Request, table: pd.DataFrame, given: Run, params: Mapping[str, Any]) -> tuple[Writer, ...]:
    params = {**params, **request.asked}
    record = json.dumps(params, indent=2, default=lambda value: np.asarray(value).tolist())
    return (
        partial(io.write_table, table),
        partial(pygsa.report, table, data=given, sets=request.sets, design=request.design, params=params),
        lambda path: path.write_text(record + "\n", encoding="utf-8"),
    )


def _figure(draw: Callable[[], Any]) -> Writer:
    def write(path: Path) -> None:
        import matplotlib

        matplotlib.use("agg")
        draw().figure.savefig(path, dpi=150)

    return write


def _write(request: Request, command: str, *writers: Writer) -> None:
    """All of the command's files or none, so that a folder never mixes two runs."""
    if request.output is None:
        return
    paths = [request.output / name for name in _FILES[command]]
    stale = _left_by_compare(request) if command == "run" else []
    with interruptible(), ExitStack() as drafts:
        for path, write in zip(paths, writers, strict=True):
            write(drafts.enter_context(whole_file(path, request.inputs)))
    for path in stale:
        path.unlink(missing_ok=True)
    say(f"Wrote {', '.join(map(str, paths))}")


def _left_by_compare(request: Request) -> list[Path]:
    """The files of an earlier comparison in the folder, which would describe results that are gone."""
    folder = Path(request.output or "").expanduser()
    with suppress(OSError, ValueError, TypeError, KeyError):
        if json.loads((folder / "params.json").read_bytes())["method"] == "compare":
            paths = [folder / name for name in _FILES["compare"] if name not in _RESULTS]
            return [path for path in paths if path.resolve() not in map(Path.resolve, request.inputs)]
    return []
