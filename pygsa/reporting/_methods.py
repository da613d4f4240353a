"""The methods section: a paragraph for a paper, what to cite, and the settings that repeat the run."""

import platform
from importlib.metadata import version
from typing import Any

import numpy as np

import pygsa
from pygsa.analysis.splits import CONTRAST
from pygsa.methods import KNOWN_METHODS
from pygsa.reporting._preparation import preparation
from pygsa.reporting._result import Result
from pygsa.reporting.wording import counted, listed, percent, samples_of_all, spread

_NOT_SETTINGS = ("design", "sets", "skipped", "record", "pygsa_version", "format_version")
# The options that make a method another one than its citation alone would suggest.
_VARIANTS = {
    "algorithm": "the {} algorithm",
    "aggregate": "the {} of the gene scores",
    "kernel": "the {} kernel",
    "screen": "{} as the screen",
    "competitive": "{} as the competitive test",
}
_BENJAMINI = "Benjamini and Hochberg 1995"


def paragraph(result: Result) -> str:
    """Prose to adapt for a paper. It states only what was recorded."""
    within = " within each analysis" if len(result.analyses) > 1 else ""
    sentences = [
        _design(result),
        *preparation(result),
        _sets(result),
        _test(result),
        _resampling(result),
        f"P-values were adjusted for multiple testing{within} ({_BENJAMINI}), and sets with a false discovery rate of "
        f"at most {percent(result.alpha)} were called significant.",
        "Sets that shared at least half of their driving genes, and did not change in opposite directions, were "
        "grouped into themes.",
    ]
    return " ".join(filter(None, sentences))


def references(result: Result) -> list[str]:
    """The papers that the paragraph cites."""
    papers = [f"{method.citation}, {method.journal}." for method in result.known_methods if method.citation]
    return [*dict.fromkeys(papers), f"{_BENJAMINI}, Journal of the Royal Statistical Society B 57, 289."]


def settings(result: Result) -> dict[str, str]:
    """Every recorded option, as it would be typed, and the versions that wrote the report."""
    given = {name: value for name, value in sorted(result.params.items()) if name not in _NOT_SETTINGS}
    libraries = ", ".join(f"{name} {version(name)}" for name in ("anndata", "numpy", "pandas", "scipy"))
    return {
        **({} if result.design is None else {"design": repr(result.design)}),
        **{name: _setting(value) for name, value in given.items() if value is not None},
        "report written with": f"pygsa {pygsa.__version__}, Python {platform.python_version()}, {libraries}",
    }


def _design(result: Result) -> str:
    if (design := result.design) is None:
        return ""
    if design.test is not None:
        asked = f"{listed(design.tests)} in the linear model {design.outcome}"
    elif design.event is not None:
        asked = f"the time to {design.event} ({design.outcome}) in a Cox model"
    elif CONTRAST in result.table and design.by != CONTRAST:
        reference = "the others" if design.reference in (None, "rest") else design.reference
        asked = f"{design.outcome} (each level against {reference}, in one model)"
    else:
        asked = design.outcome
    clauses = (
        design.by and f"separately for each {design.by}",
        design.block and f"within each {design.block}",
        design.subject and f"allowing for repeated measures of each {design.subject}",
        design.covariates and f"adjusting for {listed(design.covariates)}",
    )
    details = "".join(f", {clause}" for clause in clauses if clause)
    samples = f" in {samples_of_all(result.models)}" if result.models else ""
    if result.known_methods and not any(method.reads_outcome for method in result.known_methods):
        return f"The co-regulation of genes was measured{samples}{details}."
    return f"Gene sets were tested for association with {asked}{samples}{details}."


def _sets(result: Result) -> str:
    params, sets = result.params, result.sets
    known = params.get("sets") or (sets is not None and {"count": len(sets), "source": sets.source})
    if not known:
        return ""
    origin = f" in {known['source']}" if known["source"] else ""
    least, most = params.get("min_size"), params.get("max_size")
    limits = f" with {f'{least} to {most:,}' if most else f'at least {least}'} measured genes" if least else ""
    tested = spread(len(analysis.rows) for analysis in result.analyses)
    return f"Of {counted(known['count'], 'gene set')}{origin}, {tested}{limits} were tested."


def _test(result: Result) -> str:
    params = result.params
    program = f"pygsa {params.get('pygsa_version', '')}".strip()
    if not result.methods:
        return f"The analysis used {program}."
    variants = [text.format(params[name]) for name, text in _VARIANTS.items() if params.get(name) is not None]
    variants += [f"gene scores weighted to the power of {params['weight']:g}"] if params.get("weight", 1) != 1 else []
    sentence = f"The analysis used {listed(map(_cited, result.methods))}, as implemented in {program}"
    sentence += f", with {listed(variants)}." if variants else "."
    scores = {own.score_name for own in result.evidence.values() if own.study}
    if "statistic" in params and len(scores) == 1:
        sentence += f" Each gene was scored by its {scores.pop()} statistic."
    kinds = result.table[["hypothesis", "unit"]].drop_duplicates().to_numpy()
    return sentence + (" The test was {}, with {} as replicates.".format(*kinds[0]) if len(kinds) == 1 else "")


def _cited(name: str) -> str:
    if (method := KNOWN_METHODS.get(name)) is None:
        return name
    title = method.title[0].lower() + method.title[1:]
    if "test" in title.split():
        title = f"the {title}"
    elif not method.citation:
        title = f"the test “{method.title}”"
    return f"{title} ({'; '.join(filter(None, [name, method.citation]))})"


def _resampling(result: Result) -> str:
    drawn = result.table.get("permutations", np.zeros(0))
    if not len(drawn := drawn[drawn > 0]):
        return ""
    seed = "" if result.params.get("rng") is None else f", with the random seed {result.params['rng']}"
    some = "" if len(drawn) == len(result.table) else f" for {counted(len(drawn), 'set')}"
    split = " The smallest were refined by multilevel splitting (Au and Beck 2001)." * bool(
        result.steps_of("splitting")
    )
    return f"P-values{some} came from {spread(map(int, drawn))} draws under the null hypothesis{seed}.{split}"


def _setting(value: Any) -> str:
    if isinstance(value, np.ndarray | list) and len(value) > 8:
        chosen = np.asarray(value)
        return f"({chosen.sum() if chosen.dtype == bool else len(chosen):,} entries)"
    return str(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
