"""Finding a sheet's samples in the longer names that programs give their columns and files."""

import re
from collections.abc import Iterable, Sequence

from pygsa.io.columns import MEASURES

Words = tuple[str, ...]

# STAR puts its endings straight after the sample's name.
_WORD = re.compile(r"(?:[^\W_]|\+)+?(?=Aligned\.|ReadsPerGene\.|[^\w+]|_|$)")


def words(name: str) -> Words:
    """A name without its punctuation, which R and pipelines change."""
    return tuple(_WORD.findall(name))


def names_within(names: Sequence[str], samples: Iterable[str]) -> dict[str, list[str]]:
    """For each sample, the names that could stand for it, as ``bam/s1.sorted.bam`` does for ``s1``.

    Where some samples stand under their own names, no longer name counts: beside ``s1``, ``s2_old`` is not ``s2``.
    """
    present, samples = set(names), list(samples)
    found = {sample: [sample] for sample in samples if sample in present}
    spellings: dict[Words, list[str]] = {}
    for sample in samples:
        spellings.setdefault(words(sample), []).append(sample)
    unique = {spelled: same[0] for spelled, same in spellings.items() if spelled and len(same) == 1}
    others = {name: words(name) for name in names if name not in found}
    for name, spelled in others.items():
        if spelled in unique and unique[spelled] not in present:
            found.setdefault(unique[spelled], []).append(name)
    if found:
        return found
    lengths, ranks = set(map(len, unique)), dict[str, int]()
    for name, spelled in others.items():
        spans = [(i, i + n) for n in lengths for i in range(len(spelled) - n + 1) if spelled[i : i + n] in unique]
        # WT_10_b.bam holds both WT_10 and WT_10_b, and is the longer.
        spans = [(i, j) for i, j in spans if sum(a <= i and j <= b for a, b in spans) == 1]
        if len(held := {unique[spelled[i:j]] for i, j in spans}) == 1:
            found.setdefault(held.pop(), []).append(name)
            rest = "".join(spelled[: spans[0][0]] + spelled[spans[0][1] :]).casefold()
            ranks[name] = MEASURES.index(rest) if rest in MEASURES else len(MEASURES)
    # All samples must have the same measure, so the best that any has is taken.
    best = min(ranks.values(), default=0)
    kept = {sample: [name for name in held if ranks[name] == best] for sample, held in found.items()}
    return {sample: held for sample, held in kept.items() if held}
