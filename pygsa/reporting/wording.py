"""The report's sentences: the question, the samples, and what the test can claim."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from pygsa.analysis.findings import level_columns
from pygsa.analysis.profiles import group_sizes
from pygsa.analysis.splits import CONTRAST
from pygsa.design import Design
from pygsa.methods import KNOWN_METHODS, MARKER_SETS, MEDIATION, SPECIFICITY, TREND
from pygsa.record import Record
from pygsa.reporting._evidence import Evidence
from pygsa.stats.model import Model

_CAN = {
    "competitive": "The genes of a set that passes stand out from the other measured genes.",
    "self-contained": "Something in a set that passes is related to the outcome. It may be one gene, or all of them.",
    "mediate": "A set that passes both responds to the exposure and, beyond that, tracks the outcome.",
    "samples": "The samples are the replicates, so the p-values speak about new samples from the same population, "
    "provided that the samples are independent.",
}
_CANNOT = {
    "competitive": "That a set which fails is unchanged: when many genes change, a set must change more to stand out.",
    "self-contained": "That a set changes more than other genes do: when many genes change, most large sets pass.",
    "mediate": "That the set carries the effect. The outcome may drive the set, or something unmeasured drive both.",
    "genes": "That the result would recur in new samples. This test counts genes as independent replicates, but the "
    "genes of a set tend to move together, so its p-values and FDR are often far too small. Use them to rank sets, "
    "and confirm with a test whose unit is the sample, such as gsea or camera.",
}
_ALWAYS_CANNOT = (
    "That a pathway is active or causes anything. A set is a list of genes, and its name is only a label: a shift in "
    "the mix of cell types, or a batch, can move the same genes.",
    "That the sets of one theme are separate findings. They share genes, and so repeat the same evidence.",
)
_NO_FDR = (
    "That the FDR holds. This algorithm tests a term in the light of the others, so the p-values are not a family of "
    "separate tests, and the FDR is only a guide."
)
OVERSTATED = "Tests that count genes as replicates overstate significance."
#: What a method's own columns mean, where the name alone would leave a reader guessing.
OTHER_COLUMNS = {
    "fdr": "This is the original GSEA program's own FDR, from the scores of all sets. It can differ widely from the "
    "FDR above, which comes from the p-values and alone decides what passes here.",
    "fwer": "The chance that shuffled samples give any set so high a score.",
    "padj_global": "The FDR when all analyses are adjusted together. The FDR above is within this analysis, and "
    "decides what passes here.",
    "pval_mixed": "The p-value of another question: whether the genes change at all, in either direction.",
    "padj_mixed": "The FDR of that other question. It plays no part in what passes here.",
    "pval_samples": "One of two tests, of which p is the weaker: is the change large beside that between replicates?",
    "pval_genes": "The other: is it large beside the change of random sets of genes?",
    "df": "The test's degrees of freedom.",
    "permutations": "How many draws under the null hypothesis this set received.",
    "log2err": "The standard error of log2 p, which is an estimate.",
    "correlation": "The mean correlation between the set's genes, which the test allows for.",
    "expected": "What chance alone would give.",
}


def question(
    design: Design | None, given: Evidence | None, table: pd.DataFrame, params: Mapping[str, Any]
) -> tuple[str, str]:
    """The question, and what "up" means."""
    model = given.study.model if given and given.study else None
    # Without the data, only the table can tell whether the question had a direction.
    signed = model.signed if model else bool((table["direction"] != "mixed").any())
    if params.get("method") == MEDIATION.name or (table["method"] == MEDIATION.name).any():
        exposure, result = (
            listed(design.tests or [design.outcome]) if design else "the exposure",
            params.get("outcome", "the outcome"),
        )
        if design and (group := model.levels[1] if model and model.levels else design.group) is not None:
            exposure += f" ({group})"
        effect = f"that the path from {exposure} through the set raises {result}"
        return f"Which gene sets link {exposure} to {result}?", _direction(effect, table, params)
    named_methods = [KNOWN_METHODS.get(name) for name in set(table["method"]) or {params.get("method", "")}]
    if all(method and not method.reads_outcome for method in named_methods):
        where = f", in each {design.by}" if design and design.by else ""
        return f"In which pathways do the genes vary together across the samples{where}?", ""
    if named_methods == [MARKER_SETS]:
        return f"Which gene sets mark each {params.get('key', 'cluster')}?", "Up means higher there than in the rest."
    if design and named_methods == [TREND]:
        return f"Which gene sets change along {design.outcome}?", "Up means that a set rises, or peaks in the middle."
    if design and named_methods == [SPECIFICITY]:
        asked = f"Which gene sets respond to {design.outcome} more in one {design.by} than in the others?"
        return asked, "Up means that a set rises there, and by more than in the others."
    if design is None:
        if given and given.score_name is None:
            return "Which gene sets are common among the picked genes?", "A list of genes has no direction."
        each = f" of each {listed(columns)}" if (columns := level_columns(table)) else ""
        asked = f"Which gene sets stand out{'' if given is None else f' in the gene ranking{each}'}?"
        return asked, _direction("towards positive gene scores" if signed else None, table, params)
    outcome = design.outcome
    if design.test is not None:
        asked = f"Which gene sets respond to {listed(design.tests)} in the model {outcome}"
        up = "a positive coefficient or contrast" if signed else None
    elif design.event is not None:
        asked, up = f"Which gene sets track the time to {design.event}", "higher where the event comes sooner"
    elif CONTRAST in table and design.by != CONTRAST:
        reference = "the rest" if design.reference in (None, "rest") else design.reference
        asked = f"Which gene sets differ between each {outcome} and {reference}"
        up = f"higher in that {outcome} than in {reference}"
    elif design.group is not None or design.reference is not None or (model and model.kind == "two_groups"):
        named = ("the other group" if level is None else level for level in (design.reference, design.group))
        reference, group = model.levels[:2] if model else named
        asked = f"Which gene sets differ between {group} and {'the rest' if reference == 'rest' else reference}"
        asked, up = f"{asked} ({outcome})", f"higher in {group}"
    elif model and model.kind == "classes":
        asked, up = f"Which gene sets differ among the {len(model.levels)} levels of {outcome}", None
    else:
        asked, up = f"Which gene sets vary with {outcome}", f"higher where {outcome} is higher" if signed else None
    asked += f", in each {design.by}?" if design.by else "?"
    return asked, _direction(up, table, params)


def _direction(up: str | None, table: pd.DataFrame, params: Mapping[str, Any]) -> str:
    if up is None:
        return "No set has a direction here, so all are marked as mixed." if len(table) else ""
    sentence = f"Up means {up}, and down the opposite."
    if (table["direction"] == "mixed").any():
        sentence += " Mixed sets have no one direction."
    if any(step.kind == "signed_sets" for step in Record.from_dict(params.get("record", {}))):
        sentence += " This is a set's activity: its induced genes rise, and its repressed genes fall."
    if (table["method"] == "spia").any():
        sentence += " For spia, this is the pathway's predicted activity, not its genes' expression."
    return sentence


def samples(model: Model) -> str:
    """Such as "79 samples (37 BCR/ABL, 42 NEG)"."""
    sizes = group_sizes(model)
    parts = [f"{count:,} {level}" for level, count in sizes.items()]
    if model.event is not None:
        parts = [counted(int(model.event.sum()), "event")]
    elif len(parts) > 8:
        parts = [f"{len(parts):,} groups of {spread(sizes.values())}"]
    detail = ", ".join(parts[::-1] if model.signed else parts)
    subjects = "" if model.subjects is None else f" from {counted(int(model.subjects.max()) + 1, 'subject')}"
    return counted(sum(sizes.values()) or model.n, "sample") + (f" ({detail})" if detail else "") + subjects


def samples_of_all(models: list[Model]) -> str:
    """Likewise for several analyses."""
    if len(models) == 1:
        return samples(models[0])
    if len({samples(model) for model in models}) == 1:
        return f"{samples(models[0])} in each analysis"
    sizes = [size for model in models for size in group_sizes(model).values()]
    groups = f" ({spread(sizes)} a group)" if sizes else ""
    return f"{spread(model.n for model in models)} samples{groups} in each analysis"


def claims(table: pd.DataFrame, methods: list[str], params: Mapping[str, Any], alpha: float) -> dict[str, list[str]]:
    """What a test with this hypothesis and unit can and cannot claim."""
    kinds = {*table["hypothesis"], *table["unit"]}
    if table.empty:
        kinds = {
            kind
            for name in methods
            if name in KNOWN_METHODS
            for kind in (KNOWN_METHODS[name].hypothesis, KNOWN_METHODS[name].unit)
        }
    if methods == [MEDIATION.name]:
        kinds = {MEDIATION.name, MEDIATION.unit}
    can = [text for kind, text in _CAN.items() if kind in kinds]
    cannot = [text for kind, text in _CANNOT.items() if kind in kinds]
    if methods == ["topgo"] and params.get("algorithm") != "classic":
        cannot.append(_NO_FDR)
    else:
        can.append(
            f"Where the test's assumptions hold, at most about {percent(alpha)} of the sets that pass in an analysis "
            "are expected to be false."
        )
    return {"can": can, "cannot": [*cannot, *_ALWAYS_CANNOT]}


def tested(methods: list[str], models: list[Model]) -> str:
    """The methods and the samples, for under the heading."""
    names = [f"{KNOWN_METHODS[name].title} ({name})" if name in KNOWN_METHODS else name for name in methods]
    which = names[0] if len(names) == 1 else f"{len(names):,} methods ({', '.join(methods)})"
    return f"{which}{f' on {samples_of_all(models)}' if models else ''}." if methods else ""


def counted(count: int, noun: str) -> str:
    """Such as "1 set" or "1,200 sets"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def spread(counts: Iterable[int]) -> str:
    """Such as "12", or "8 to 1,200" where they differ."""
    known = list(counts)
    least, most = min(known), max(known)
    return f"{least:,}" if least == most else f"{least:,} to {most:,}"


def listed(items: Iterable[str], last: str = "and") -> str:
    """Such as "sex, age and batch"."""
    *others, final = items
    return f"{', '.join(others)} {last} {final}" if others else final


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def fdr(alpha: float) -> str:
    return f"a false discovery rate (FDR) of {percent(alpha)}"
