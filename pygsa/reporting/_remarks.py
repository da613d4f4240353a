"""What the first screen says beside the result: what was done to the data, and the reasons to doubt."""

from collections.abc import Iterable

import numpy as np

from pygsa._messages import examples
from pygsa.analysis.findings import at_floor
from pygsa.analysis.profiles import group_sizes
from pygsa.methods import TREND
from pygsa.record import Step, warn
from pygsa.reporting._preparation import is_retold, preparation
from pygsa.reporting._result import Result
from pygsa.reporting.wording import counted, listed

#: A remark, and those like it from other analyses.
Remark = tuple[str, list[str]]

#: Steps that bear on trust in the result. Each other warning says what was done to the data.
_DOUBTFUL = (
    "poor_match",
    "one_group_only",
    "quality_weights",
    "ties",
    "no_cells",
    "no_sets",
    "no_universe",
    "spelled_alike",
    "words_among_numbers",
)
#: Steps that :func:`doubts` and the verdict put in their own words.
_REWORDED = ("skipped", "few_arrangements", "out_of_reach")


def doubts(result: Result) -> list[Remark]:
    """Anything that should make the reader less sure of the result, or of the lack of one."""
    skipped = result.params.get("skipped", {"level": [], "reason": []})
    untested = list(map("{} was not tested. {}".format, skipped["level"], skipped["reason"]))
    checks = (_mismatch, _out_of_reach, _floor, _genes_as_replicates, _few_samples, _many_analyses, _most_pass)
    return [
        *((text, []) for check in checks if (text := check(result))),
        *by_kind(step for step in result.steps_of(*_DOUBTFUL) if step.warning),
        *([(untested[0], untested[1:])] if untested else []),
    ]


def done(result: Result) -> list[Remark]:
    """What the data held, and what was done to it."""
    told = (*_DOUBTFUL, *_REWORDED)
    others = (step for step in result.steps if step.warning and step.kind not in told and not is_retold(step))
    return [*((text, []) for text in preparation(result)), *by_kind(others)]


def by_kind(steps: Iterable[Step]) -> list[Remark]:
    """The steps' own words. What is said of many analyses takes one line, under which the others fold."""
    groups: dict[str, list[str]] = {}
    for step in steps:
        groups.setdefault(step.kind if step.analysis else step.text, []).append(str(step))
    return [(first, others) for first, *others in groups.values()]


def _mismatch(result: Result) -> str:
    """The sets' sizes give away that the data or the sets are not those that made the table."""
    if (sets := result.sets) is None:
        return ""
    places, size, incidence = result.set_places, result.table["size"].to_numpy(), sets.incidence
    wrong = places < 0
    for analysis in result.analyses:
        # A trend takes some of its rows from other thirds of the cells, in which other genes are expressed.
        if (own := result.evidence.get(analysis.level)) and analysis.method != TREND.name:
            sizes = np.append(incidence @ (own.genes.get_indexer(sets.genes) >= 0).astype(np.int32), 0)
            wrong[analysis.rows] |= sizes[places[analysis.rows]] != size[analysis.rows]
    if not wrong.any():
        return ""
    warning = (
        f"The data or gene sets given to the report differ from those tested, for {wrong.sum():,} sets such as "
        f"{examples(result.table['gene_set'][wrong], 3)}. The table's numbers stand, but its plots and gene lists may "
        "not fit."
    )
    warn("other_inputs", f"{warning} Pass the test's own data, sets and params.")
    return warning


def _genes_as_replicates(result: Result) -> str:
    methods = list(result.table["method"][result.table["unit"] == "genes"].unique())
    if not methods:
        return ""
    which = "This test" if len(result.methods) == 1 else f"The test {listed(methods, 'or')}"
    return (
        f"{which} counts genes, and not samples, as its replicates, which overstates significance. Trust the order of "
        "the sets more than their FDR."
    )


def _few_samples(result: Result) -> str:
    sizes = [min(group_sizes(model).values()) for model in result.models if model.levels]
    if not (few := [size for size in sizes if size < 3]):
        return ""
    where = "" if len(few) == len(sizes) else f"In {len(few):,} of {len(sizes):,} analyses, "
    text = f"{where}a group has only {counted(min(few), 'sample')}, so one odd sample can make or hide a result."
    return text[0].upper() + text[1:]


def _out_of_reach(result: Result) -> str:
    names = [analysis.name for analysis in result.analyses if result.out_of_reach(analysis)]
    remedy = "The default test, moderated_test, works with as few as two samples a group."
    if len(names) in (0, len(result.analyses)):
        return remedy if names else ""  # The verdict has said the rest.
    where = listed(names) if len(names) < 6 else f"{len(names):,} analyses"
    return f"In {where}, the samples are too few for the test to pass a set, however large the change. {remedy}"


def _floor(result: Result) -> str:
    failed = at_floor(result.table) & ~result.passed
    stuck = sum(int(failed[analysis.rows].sum()) for analysis in result.analyses if not result.out_of_reach(analysis))
    if not stuck:
        return ""
    return (
        f"The smallest p-value that the test could give was reached by {counted(stuck, 'set')}, and is not small "
        "enough to pass. A real change may have been missed."
    )


def _many_analyses(result: Result) -> str:
    count = len(result.analyses)
    if count * result.alpha < 1 or len(result.methods) > 1 or not result.passed.any():
        return ""
    return (
        f"The FDR is held within each analysis, so up to about {count * result.alpha:,.0f} of the {count:,} would show "
        "a set even if nothing changed. Be wary of one that only just passes, and only once."
    )


def _most_pass(result: Result) -> str:
    unspecific = (result.table["hypothesis"] == "self-contained").to_numpy()
    if unspecific.sum() < 20 or result.passed[unspecific].mean() <= 0.5:
        return ""
    which = "this test" if len(result.methods) == 1 else "a self-contained test"
    return (
        f"Most sets pass, because {which} asks only whether any gene of a set changes. That a set passes does not "
        "single it out."
    )
