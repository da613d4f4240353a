"""Each analysis's themes, as ``tl.set_network`` finds them by default, and the sentence on what passed."""

import numpy as np

from pygsa.analysis.findings import links_between
from pygsa.reporting._result import Analysis, Result
from pygsa.reporting.wording import counted, fdr, listed
from pygsa.stats.arrays import Ints
from pygsa.stats.graphs.set_similarity import THRESHOLDS, representatives

_MOST_SETS = 3000
#: So many sets that do not pass are given themes too, as leads for a figure that would otherwise be empty.
_LEADS = 200


def theme_leaders(result: Result) -> Ints:
    """For each row, the strongest row of its theme. A row that is too weak to be given one stands for itself."""
    leaders, direction = np.arange(len(result.table)), result.table["direction"].to_numpy()
    genes, drivers = result.drivers
    for analysis in result.analyses:
        passed = result.passed[analysis.rows]
        rows = np.append(analysis.rows[passed], analysis.rows[~passed][:_LEADS])[:_MOST_SETS]
        found = links_between(drivers[rows], direction[rows], "overlap", THRESHOLDS["overlap"], len(genes))
        leaders[rows] = rows[representatives(len(rows), *found[:3])]
    return leaders


def verdict(result: Result, analysis: Analysis, leaders: Ints) -> str:
    """What passed in one analysis."""
    passed = analysis.rows[result.passed[analysis.rows]]
    if not len(passed):
        return _none_pass(result, [analysis], len(analysis.rows), "")
    ways = result.table["direction"].array[passed].to_numpy()
    counts = {way: int((ways == way).sum()) for way in ("up", "down", "mixed")}
    parts = [f"{count:,} {way}" for way, count in counts.items() if count or way != "mixed"]
    sentence = _some_pass(result, len(passed), len(analysis.rows))
    sentence += "." if counts["mixed"] == len(passed) else f": {listed(parts)}."
    themes = len(np.unique(leaders[passed[:_MOST_SETS]]))
    which = f"The strongest {_MOST_SETS:,}" if len(passed) > _MOST_SETS else "They"
    return sentence + (f" {which} fall into {counted(themes, 'theme')}." if themes < len(passed) else "")


def joint_verdict(result: Result) -> str:
    """What passed in any of several analyses, and in all of them."""
    names, count = result.table["gene_set"], len(result.analyses)
    where = f"the {count:,} {'methods' if len(result.methods) == count else 'analyses'}"
    times = names[result.passed].value_counts()
    if times.empty:
        return _none_pass(result, result.analyses, names.nunique(), f" in any of {where}")
    everywhere = int((times == count).sum())
    sentence = _some_pass(result, len(times), names.nunique())
    return f"{sentence} in at least one of {where}, and {f'{everywhere:,}' if everywhere else 'none'} in all."


def _some_pass(result: Result, passed: int, tested: int) -> str:
    return f"{passed:,} of {counted(tested, 'gene set')} {'passes' if passed == 1 else 'pass'} {fdr(result.alpha)}"


def _none_pass(result: Result, analyses: list[Analysis], tested: int, where: str) -> str:
    if not tested:
        return "No gene set was tested. Check that the sets and the data name genes alike, and the limits on set size."
    if all(steps := [result.out_of_reach(analysis) for analysis in analyses]):
        can = "cannot" if all(step and step.facts["smallest"] > result.alpha for step in steps) else "can hardly"
        return (
            f"With so few samples, this test {can} reach {fdr(result.alpha)}, however large the change. It ranks the "
            f"{counted(tested, 'gene set')}, and does not show that nothing changed."
        )
    return (
        f"None of {counted(tested, 'gene set')} passes {fdr(result.alpha)}{where}. The strongest are leads to follow "
        "up, not findings."
    )
