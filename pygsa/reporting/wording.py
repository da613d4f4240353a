"""The report's sentences: the question, what the test can claim, and the methods paragraph."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

import pygsa
from pygsa.design import Design
from pygsa.methods import KNOWN_METHODS, MEDIATION
from pygsa.record import Record
from pygsa.reporting._evidence import Evidence
from pygsa.reporting._themes import counted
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
_NOT_SETTINGS = (
    "method",
    "design",
    "sets",
    "skipped",
    "record",
    "pygsa_version",
    "format_version",
    "rng",
    "subset",
    "command",
)


def question(
    design: Design | None, given: Evidence | None, table: pd.DataFrame, params: Mapping[str, Any]
) -> tuple[str, str]:
    """The question, and what "up" means."""
    model = given.study.model if given and given.study else None
    # Without the data, only the table can tell whether the question had a direction.
    signed = model.signed if model else bool((table["direction"] != "mixed").any())
    if params.get("method") == MEDIATION.name or (table["method"] == MEDIATION.name).any():
        exposure, result = (
            (design.test or design.outcome) if design else "the exposure",
            params.get("outcome", "the outcome"),
        )
        if design and (group := model.levels[1] if model and model.levels else design.group) is not None:
            exposure += f" ({group})"
        effect = f"that the path from {exposure} through the set raises {result}"
        return f"Which gene sets link {exposure} to {result}?", _direction(effect, table)
    named_methods = [KNOWN_METHODS.get(name) for name in set(table["method"]) or {params.get("method", "")}]
    if all(method and not method.reads_outcome for method in named_methods):
        where = f", in each {design.by}" if design and design.by else ""
        return f"In which pathways do the genes vary together across the samples{where}?", ""
    if design is None:
        if given and given.score_name is None:
            return "Which gene sets are common among the picked genes?", "A list of genes has no direction."
        asked = "Which gene sets stand out?" if given is None else "Which gene sets stand out in the gene ranking?"
        return asked, _direction("towards positive gene scores" if signed else None, table)
    outcome = design.outcome
    if design.test is not None:
        asked = f"Which gene sets respond to {design.test} in the model {outcome}"
        up = "a positive coefficient or contrast" if signed else None
    elif design.event is not None:
        asked, up = f"Which gene sets track the time to {design.event}", "higher where the event comes sooner"
    elif design.group is not None or design.reference is not None or (model and model.kind == "two_groups"):
        named = ("the other group" if level is None else level for level in (design.reference, design.group))
        reference, group = model.levels if model else named
        asked = f"Which gene sets differ between {group} and {'the rest' if reference == 'rest' else reference}"
        asked, up = f"{asked} ({outcome})", f"higher in {group}"
    elif model and model.kind == "classes":
        asked, up = f"Which gene sets differ among the {len(model.levels)} levels of {outcome}", None
    else:
        asked, up = f"Which gene sets vary with {outcome}", f"higher where {outcome} is higher" if signed else None
    asked += f", in each {design.by}?" if design.by else "?"
    return asked, _direction(up, table)


def _direction(up: str | None, table: pd.DataFrame) -> str:
    if up is None:
        return "No set has a direction here, so all are marked as mixed." if len(table) else ""
    sentence = f"Up means {up}, and down the opposite."
    if (table["direction"] == "mixed").any():
        sentence += " Mixed sets have no one direction."
    if (table["method"] == "spia").any():
        sentence += " For spia, this is the pathway's predicted activity, not its genes' expression."
    return sentence


def samples(model: Model) -> str:
    """Such as "79 samples (37 BCR/ABL, 42 NEG)"."""
    counts: list[int] = np.bincount(model.outcome.astype(int)).tolist() if model.levels else []
    parts = [f"{count:,} {level}" for level, count in zip(model.levels, counts, strict=True)]
    if model.event is not None:
        parts = [counted(int(model.event.sum()), "event")]
    detail = ", ".join(parts[::-1] if model.kind == "two_groups" else parts)
    return counted(model.n, "sample") + (f" ({detail})" if detail else "")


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
            f"Where the test's assumptions hold, at most about {100 * alpha:g}% of the sets that pass in an analysis "
            "are expected to be false."
        )
    return {"can": can, "cannot": [*cannot, *_ALWAYS_CANNOT]}


def method_title(name: str) -> str:
    """A method's full name, and its short one."""
    return f"{KNOWN_METHODS[name].title} ({name})" if name in KNOWN_METHODS else name


def methods_paragraph(methods: list[str], design: Design | None, params: Mapping[str, Any], sets: str) -> str:
    """A paragraph to adapt for a paper. It states only what was recorded."""
    tested = "; ".join(map(method_title, methods))
    program = f"pygsa {params.get('pygsa_version', '')}".strip()
    sentences = [
        f"The analysis was run with {program}: {tested}." if tested else f"Gene sets were tested with {program}.",
        sets,
    ]
    # Leave out the defaults of options that this kind of input never reads.
    unused = (*_NOT_SETTINGS, *(["key"] if params.get("key") == "rank_genes_groups" else []))
    unused += () if design else ("normalize", "statistic")
    sentences.append(subset(params))
    if design is not None:
        sentences.append(f"The design was {design!r}.")
        sentences += adjustments(design)
    steps = list(Record.from_dict(params.get("record", {})))
    if any(step.kind == "normalized" and step.facts.get("held") == "counts" for step in steps):
        sentences.append("Counts were filtered for expression and turned into TMM-normalised log counts per million.")
    settings = [
        f"{name}={_setting(value)}"
        for name, value in sorted(params.items())
        if name not in unused and value is not None
    ]
    sentences.append(f"The settings were {', '.join(settings)}." if settings else "The settings were not recorded.")
    rules = dict.fromkeys(step.facts["rule"] for step in steps if step.kind == "picked")
    sentences += [f"Genes were picked {rule}." for rule in rules if rule]
    if params.get("rng") is not None:
        sentences.append(f"The random seed was {params['rng']}.")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("anndata", "numpy", "pandas", "scipy"))
    sentences += [
        "P-values were adjusted within each analysis by the method of Benjamini and Hochberg (1995).",
        "Going from the strongest set down, a set joined the theme of a stronger one if they shared at least half of "
        "the shorter list of driving genes and did not change in opposite directions.",
        f"This report was written with pygsa {pygsa.__version__}, Python {platform.python_version()}, {libraries}.",
    ]
    return " ".join(filter(None, sentences))


def subset(params: Mapping[str, Any]) -> str:
    """The samples that the command line was told to keep."""
    return f"Only samples with {', '.join(params['subset'])} were used." if "subset" in params else ""


def adjustments(design: Design) -> list[str]:
    """What the design allows for besides its outcome."""
    sentences = [
        design.sample and f"Rows were pooled into one sample for each {' and '.join(design.sample_columns)}.",
        design.block and f"Samples were compared within each {design.block}.",
        design.covariates and f"The test was adjusted for {', '.join(design.covariates)}.",
    ]
    return [sentence for sentence in sentences if isinstance(sentence, str) and sentence]


def _setting(value: Any) -> str:
    if isinstance(value, np.ndarray | list) and len(value) > 8:
        chosen = np.asarray(value)
        return f"({chosen.sum() if chosen.dtype == bool else len(chosen):,} entries)"
    return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
