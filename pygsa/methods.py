"""The list of set tests, which the command line, ``compare``, ``calibrate``, ``validate`` and the docs all read.

This file imports no numerical library, so that ``pygsa --help`` stays quick.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pygsa._messages import check_choice

#: The kinds of question that a design can ask.
KINDS = {
    "two_groups": "two groups",
    "classes": "any difference among classes",
    "continuous": "a continuous outcome",
    "survival": "survival",
    "contrast": "one coefficient or contrast of a formula",
    "term": "a formula term with several columns",
}
_ANY = tuple(KINDS)
_SIGNED = ("two_groups", "continuous", "survival", "contrast")
_SIGNED_LINEAR = ("two_groups", "continuous", "contrast")
_LINEAR = ("two_groups", "classes", "continuous", "contrast", "term")


@dataclass(frozen=True)
class Method:
    """One set test."""

    name: str
    title: str
    hypothesis: str
    #: What the null hypothesis treats as replicates.
    unit: str
    #: The kinds of design that it answers.
    kinds: tuple[str, ...]
    #: What it takes besides expression with a design: "scores" (a ranking or gene table), "list" (picked genes).
    takes: tuple[str, ...] = ()
    #: Whether its null takes the other genes for a yardstick, although its unit is the sample.
    against_genes: bool = False

    def samples_genes(self, options: Mapping[str, Any]) -> bool:
        """Whether, with these options, its null takes any gene to be as likely to change as another."""
        return self.unit == "genes" or self.against_genes or options.get("permute") == "genes"


METHODS = {
    method.name: method
    for method in (
        Method("ora", "Over-representation analysis", "competitive", "genes", _ANY, ("scores", "list")),
        Method("topgo", "Over-representation along the GO graph", "competitive", "genes", _ANY, ("scores", "list")),
        Method("gsea", "Gene set enrichment analysis", "competitive", "samples", _SIGNED),
        Method("gsea_preranked", "Preranked gene set enrichment analysis", "competitive", "genes", (), ("scores",)),
        Method("gsa", "Gene set analysis by the maxmean statistic", "competitive", "samples", _ANY),
        Method("camera", "Correlation-adjusted competitive test", "competitive", "samples", _SIGNED, ("scores",), True),
        Method("global_test", "Global test", "self-contained", "samples", _ANY),
        Method("mean_test", "Test of aggregated gene statistics", "self-contained", "samples", _ANY, ("scores",)),
        Method("fry", "Rotation test in closed form", "self-contained", "samples", _SIGNED_LINEAR),
        Method("roast", "Rotation test", "self-contained", "samples", _SIGNED_LINEAR),
        Method("kernel_test", "Kernel test", "self-contained", "samples", _ANY),
        Method("pca_test", "Principal component test", "self-contained", "samples", _ANY),
        Method("omnibus", "Adaptive omnibus test", "self-contained", "samples", _ANY),
        Method("spia", "Signalling pathway impact analysis", "competitive", "genes", _SIGNED, ("scores",)),
        Method("scorepage", "Co-regulation along a pathway graph", "competitive", "genes", _ANY),
    )
}

# Tools that return the same table from other arguments, and so cannot stand in for a test.
MEDIATION = Method("mediate", "Mediation analysis", "self-contained", "samples", _SIGNED_LINEAR)
TWO_STAGE = Method("two_stage", "Self-contained screen, then competitive test", "competitive", "samples", _ANY)
#: Everything that a report can describe.
KNOWN_METHODS = METHODS | {method.name: method for method in (MEDIATION, TWO_STAGE)}


def get_method(name: str) -> Method:
    """The method of that name."""
    check_choice("method", name, METHODS)
    return METHODS[name]
