"""The list of set tests, which the command line, ``compare``, ``calibrate``, ``validate`` and the docs all read.

This file imports no numerical library, so that ``pygsa --help`` stays quick.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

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
#: What can set a fit apart from one of independent samples that count equally and have every value.
FITS = {"subjects": "repeated measures", "weights": "precision weights", "missing": "missing values"}
_ANY = tuple(KINDS)
_SIGNED = ("two_groups", "continuous", "survival", "contrast")
_SIGNED_LINEAR = ("two_groups", "continuous", "contrast")
_LINEAR = ("two_groups", "classes", "continuous", "contrast", "term")
#: How much of its members' weights a method uses. One that uses none refuses negative ones.
SetWeights = Literal["all", "signs", "none"]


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
    _: KW_ONLY
    #: Whether its p-values depend on the outcome at all.
    reads_outcome: bool = True
    set_weights: SetWeights = "none"
    #: Whether it takes all of ``FITS``, as it does if it reads the fit's results and not its data or model.
    any_fit: bool = False
    #: What its ``statistic`` and ``effect`` columns are called, on an axis or in a heading.
    statistic: str = "statistic"
    effect: str = "effect"
    #: What the effect is called for a survival time, if it is then something else.
    survival_effect: str = ""
    #: What the effect is, to finish the sentence "NES is ...".
    meaning: str = "the size of the change, in a unit that is the same for all sets"
    #: Its paper, as cited in a text, and where that appeared.
    citation: str = ""
    journal: str = ""

    def samples_genes(self, options: Mapping[str, Any]) -> bool:
        """Whether, with these options, its null takes any gene to be as likely to change as another."""
        return self.unit == "genes" or self.against_genes or options.get("permute") == "genes"

    def weights_used(self, options: Mapping[str, Any]) -> SetWeights:
        """How much of the members' weights it uses with these options. A median has no place for them."""
        return "none" if options.get("aggregate") == "median" else self.set_weights


# fmt: off
MODERATED_TEST = Method(
    "moderated_test", "Moderated competitive test", "competitive", "samples", _SIGNED, (), True,
    statistic="moderated t", effect="log2 fold change against other genes", set_weights="all",
    survival_effect="log hazard ratio against other genes",
    meaning="the mean log2 fold change of the set's genes less that of the other genes",
    any_fit=True,
)
ORA = Method(
    "ora", "Over-representation analysis", "competitive", "genes", _ANY, ("scores", "list"),
    statistic="picked genes", effect="log odds ratio",
    meaning="how much more often the set's genes were picked than others, as a natural log",
    any_fit=True, citation="Drăghici et al. 2003", journal="Genomics 81",
)
TOPGO = Method(
    "topgo", "Over-representation along the GO graph", "competitive", "genes", _ANY, ("scores", "list"),
    effect="enrichment",
    meaning="a term's log odds ratio or, where genes are scored, its mean in standard deviations",
    any_fit=True, citation="Alexa et al. 2006", journal="Bioinformatics 22",
)
GSEA = Method(
    "gsea", "Gene set enrichment analysis", "competitive", "samples", _SIGNED,
    statistic="enrichment score", effect="NES", set_weights="signs",
    meaning="the enrichment score over its mean when samples are shuffled",
    any_fit=True, citation="Subramanian et al. 2005", journal="PNAS 102, 15545",
)
GSEA_PRERANKED = Method(
    "gsea_preranked", "Preranked gene set enrichment analysis", "competitive", "genes", (), ("scores",),
    statistic="enrichment score", effect="NES", set_weights="signs",
    meaning="the enrichment score over its mean in random sets of the same size",
    any_fit=True, citation="Subramanian et al. 2005", journal="PNAS 102, 15545",
)
GSA = Method(
    "gsa", "Gene set analysis by the maxmean statistic", "competitive", "samples", _ANY,
    statistic="set score", effect="standardised score",
    meaning="the set's score over its usual size when samples are shuffled",
    any_fit=True, citation="Efron and Tibshirani 2007", journal="Annals of Applied Statistics 1, 107",
)
CAMERA = Method(
    "camera", "Correlation-adjusted competitive test", "competitive", "samples", _SIGNED, ("scores",), True,
    statistic="t", effect="shift in gene score", set_weights="all",
    meaning="the mean score of the set's genes less that of the other genes",
    any_fit=True, citation="Wu and Smyth 2012", journal="Nucleic Acids Research 40, e133",
)
GLOBAL_TEST = Method(
    "global_test", "Global test", "self-contained", "samples", _ANY,
    effect="observed / expected",
    meaning="the test's statistic over the value that chance would give",
    citation="Goeman et al. 2004", journal="Bioinformatics 20, 93",
)
MEAN_TEST = Method(
    "mean_test", "Test of aggregated gene statistics", "self-contained", "samples", _ANY, ("scores",),
    statistic="set score", effect="normalised score", set_weights="all",
    meaning="the distance of the set's score from chance, in standard deviations",
    any_fit=True, citation="Tian et al. 2005", journal="PNAS 102, 13544",
)
FRY = Method(
    "fry", "Rotation test in closed form", "self-contained", "samples", _SIGNED_LINEAR,
    statistic="t", effect="standardised change", set_weights="all",
    meaning="the mean change of the set's genes, each in its own standard deviations",
    any_fit=True, citation="Giner and Smyth 2016", journal="F1000Research 5, 2605",
)
ROAST = Method(
    "roast", "Rotation test", "self-contained", "samples", _SIGNED_LINEAR,
    statistic="mean z", effect="mean z", set_weights="all",
    meaning="the mean moderated t of the set's genes, as a z score",
    any_fit=True, citation="Wu et al. 2010", journal="Bioinformatics 26, 2176",
)
KERNEL_TEST = Method(
    "kernel_test", "Kernel test", "self-contained", "samples", _ANY,
    effect="observed / expected",
    meaning="the test's statistic over the value that chance would give",
    citation="Liu et al. 2007", journal="Biometrics 63, 1079",
)
PCA_TEST = Method(
    "pca_test", "Principal component test", "self-contained", "samples", _ANY,
    effect="variance explained",
    meaning="the share of the outcome's variance that the set's components explain",
    citation="Tomfohr et al. 2005", journal="BMC Bioinformatics 6, 225",
)
OMNIBUS = Method(
    "omnibus", "Adaptive omnibus test", "self-contained", "samples", _ANY,
    statistic="−log10 of the best p", effect="variance explained",
    meaning="the share of a gene's variance that the outcome explains, averaged over the set",
    citation="Liu and Xie 2020", journal="Journal of the American Statistical Association 115, 393",
)
SPIA = Method(
    "spia", "Signalling pathway impact analysis", "competitive", "genes", _SIGNED, ("scores",),
    statistic="accumulation", effect="perturbation z",
    meaning="the change that accumulates along the pathway, in standard deviations from chance",
    any_fit=True, citation="Tarca et al. 2009", journal="Bioinformatics 25, 75",
)
SCOREPAGE = Method(
    "scorepage", "Co-regulation along a pathway graph", "competitive", "genes", _ANY,
    statistic="similarity", effect="co-regulation z", reads_outcome=False,
    meaning="how alike the pathway's genes are, in standard deviations from random genes",
    citation="Rahnenführer et al. 2004",
    journal="Statistical Applications in Genetics and Molecular Biology 3, 16",
)
METHODS = {
    method.name: method
    for method in (
        MODERATED_TEST, ORA, TOPGO, GSEA, GSEA_PRERANKED, GSA, CAMERA, GLOBAL_TEST, MEAN_TEST, FRY, ROAST, KERNEL_TEST,
        PCA_TEST, OMNIBUS, SPIA, SCOREPAGE,
    )
}

# Tools that return the same table from other arguments, and so cannot stand in for a test.
MEDIATION = Method(
    "mediate", "Mediation analysis", "self-contained", "samples", _SIGNED_LINEAR,
    statistic="indirect effect", effect="standardised indirect effect",
    meaning="the exposure's effect through the set, in standard deviations of the outcome",
    citation="MacKinnon et al. 2002", journal="Psychological Methods 7, 83",
)
TWO_STAGE = Method(
    "two_stage", "Self-contained screen, then competitive test", "competitive", "samples", _ANY,
    meaning="that of the competitive test",
    citation="Goeman and Bühlmann 2007", journal="Bioinformatics 23, 980",
)
TREND = Method(
    "trend", "Trend within donors", "competitive", "samples", ("continuous",),
    statistic="t", effect="log2 fold change", set_weights="all",
    meaning="the set's change from each donor's low third of cells to the high one, or from the ends to the middle",
)
SPECIFICITY = Method(
    "specificity", "Response specific to a cell type", "competitive", "samples", _SIGNED,
    statistic="t", effect="difference in log2 fold change", set_weights="all",
    meaning="the set's change in this cell type less its change in the others",
)
MARKER_SETS = Method(
    "marker_sets", "Sets that mark each cluster", "competitive", "genes", (), ("scores",),
    statistic="t", effect="shift in gene score", set_weights="all",
    meaning="the mean t of the set's genes, for the cluster against the rest, less that of the other genes",
)
# fmt: on
#: Everything that a report can describe.
KNOWN_METHODS = METHODS | {method.name: method for method in (MEDIATION, TWO_STAGE, TREND, SPECIFICITY, MARKER_SETS)}


def get_method(name: str) -> Method:
    """The method of that name."""
    check_choice("method", name, METHODS)
    return METHODS[name]
