"""What was done to the data, told from the facts of the run's record in words that would suit a paper."""

from collections.abc import Callable, Iterable
from typing import Any

from pygsa.matrix.contents import KINDS
from pygsa.record import Step
from pygsa.reporting._result import Result
from pygsa.reporting.wording import listed, spread

#: The sentences for all steps of one kind.
Teller = Callable[[list[Step]], Iterable[str]]

_NORMALIZED = {
    "counts": "Counts were filtered to {} expressed genes{tmm} and turned into log2 counts per million.",
    "linear": "Values on a linear scale were filtered to {} expressed genes, log2-transformed and normalised.",
    "intensities": "Intensities of {} proteins were log2-transformed and median-normalised, with 0 taken as missing.",
}


def preparation(result: Result) -> list[str]:
    """A sentence for each thing that was done, however many analyses it was done for."""
    design, params = result.design, result.params
    sentences = [f"Only samples with {', '.join(params['subset'])} were used."] if "subset" in params else []
    if design is None:
        sentences += [
            f"The genes were read from {file}." for file in _each(result.steps_of("ranking_file"), "file")[:1]
        ]
    elif design.sample is not None:
        within = [column for step in result.steps_of("paired_samples") for column in step.facts["within"]]
        sentences.append(f"Cells were pooled into one sample for each {listed([*design.sample_columns, *within])}.")
    for kind, tell in RETOLD.items():
        if steps := list(filter(is_retold, result.steps_of(kind))):
            sentences += tell(steps)
    return list(dict.fromkeys(sentences))


def is_retold(step: Step) -> bool:
    """Whether it has a sentence here. What is done to cells for their scores goes by the same names, and has none."""
    about_cells = {
        "normalized": "kept" not in step.facts,
        "missing_values": "share" not in step.facts,
        "thinned": "ratio" in step.facts,
    }
    return step.kind in RETOLD and not about_cells.get(step.kind)


def _each(steps: list[Step], fact: str) -> list[Any]:
    return list(dict.fromkeys(step.facts[fact] for step in steps if step.facts.get(fact)))


def _always(sentence: str) -> Teller:
    return lambda _: [sentence]


def _held(template: str) -> Teller:
    return lambda steps: [template.format(KINDS[kind]) for kind in _each(steps, "held")]


def _as_recorded(steps: list[Step]) -> Iterable[str]:
    return (step.text for step in steps)


def _taken_as_given(steps: list[Step]) -> Iterable[str]:
    # The counts behind pygsa's own log-CPM are what is tested.
    return (
        f"The data were {KINDS[held]}, and were used as given." for held in _each(steps, "held") if held != "log_cpm"
    )


def _paired(steps: list[Step]) -> Iterable[str]:
    return (f"Samples of the same {step.facts['donor']} were paired." for step in steps if step.facts["role"])


def _visits(steps: list[Step]) -> Iterable[str]:
    return (f"The model adjusted for {column}, since some subjects lacked one." for column in _each(steps, "column"))


def _normalized(steps: list[Step]) -> Iterable[str]:
    for held in _each(steps, "held"):
        own = [step.facts for step in steps if step.facts["held"] == held]
        tmm = ", TMM-normalised" * any(facts.get("tmm", True) for facts in own)
        yield _NORMALIZED[held].format(spread(facts["kept"] for facts in own), tmm=tmm)


def _weights(steps: list[Step]) -> Iterable[str]:
    for step in steps:
        estimated = step.facts["source"] == "estimate"
        yield step.text if estimated else f"The values were weighted by {step.facts['name']}."


def _missing(steps: list[Step]) -> Iterable[str]:
    share = f"{'Up to ' * (len(steps) > 1)}{max(_each(steps, 'share')):.1%}"
    yield f"{share} of the values were missing. Each gene was fitted to those that it had, and none was imputed."


def _picked(steps: list[Step]) -> Iterable[str]:
    for rule in _each(steps, "rule"):
        counts = spread(step.facts["count"] for step in steps if step.facts["rule"] == rule)
        yield f"Genes were picked {rule} ({counts} genes)."


def _translated(steps: list[Step]) -> Iterable[str]:
    for facts in (step.facts for step in steps):
        names = f"the data's {facts['data'] or 'genes'}" + (f" (column {facts['column']})" if facts["column"] else "")
        how = f"matched to {names}, allowing for other names of a gene"
        if facts["sets"] and facts["sets"] != facts["data"]:
            how = f"translated from {facts['sets']} to {names}"
        if facts["orthologues"]:
            how += f", through the best supported orthologues in {facts['orthologues']}"
        lost = f"{facts['no_orthologue']:,} had no clear orthologue, " if facts["no_orthologue"] else ""
        lost += (
            f"{unclear:,} had an unknown or ambiguous name, "
            if (unclear := facts["unknown"] + facts["ambiguous"])
            else ""
        )
        yield (
            f"The gene sets were {how}. Of their {facts['genes']:,} genes, {lost}{'and ' * bool(lost)}"
            f"{facts['found']:,} were among those analysed."
        )


def _no_orthologue(steps: list[Step]) -> Iterable[str]:
    yield f"Genes with no orthologue ({spread(step.facts['count'] for step in steps)}) were left out of the background."


#: The kinds of step that are retold, in the order of telling.
RETOLD: dict[str, Teller] = {
    "paired_samples": _paired,
    "visits_added": _visits,
    "held": _taken_as_given,
    "origin": _held("The matrix held {}, so the values that they were made from were used."),
    "unlogged": _held("The data were {}, which were first returned to a linear scale."),
    "recovered": _held("The data were {}, from which the counts were recovered."),
    "thinned": _always("Sequencing depth differed with the outcome, so the deeper libraries were thinned."),
    "normalized": _normalized,
    "straightened": _always("Depth differed with the outcome, so its trace in weakly expressed genes was removed."),
    "translated": _translated,
    "no_orthologue": _no_orthologue,
    "signed_sets": _always("Each gene of a set counted in the direction of its sign, so that up means active."),
    "missing_values": _missing,
    "weights": _weights,
    "quality_weights": _always("Samples were weighted by their estimated quality."),
    "ranked_by": _as_recorded,
    "picked": _picked,
}
