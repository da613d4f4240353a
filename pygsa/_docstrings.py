"""The text of the parameters that several functions share, and the decorator that puts it in their docstrings."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_HEADING = re.compile(r"\n\n(?=[A-Z][\w ]*\n-{3,}\n)")
_PARAMETERS, _RETURNS = "Parameters\n----------\n", "Returns\n-------\n"
#: Paragraphs that a docstring calls for by name.
_PARAGRAPHS = {
    "{result_table}": """\
A table with a row for each set, smallest ``pval`` first. ``padj`` is the p-value adjusted for the false discovery rate
(Benjamini–Hochberg), and ``direction`` is ``up``, ``down`` or ``mixed``. ``size`` counts the set's measured genes,
``genes`` lists those that drive the result, and ``note`` says if a row needs care. With several contrasts or cell
types, columns in front say which a row is for; ``padj`` is then within each, and ``padj_global`` over all rows.""",
    "{permutation_columns}": """\
Three columns say how precise a resampled p-value is. ``permutations`` counts the draws that the set got. ``log2err`` is
the standard error of log₂ p, and is 0 if no chance is involved. ``at_floor`` marks a p-value that is the smallest the
test could give, so that the true one may be smaller.""",
}


def documented(shared: Mapping[str, str]) -> Callable[[Function], Function]:
    """Give a docstring the shared entry of each parameter that it does not describe itself, in the signature's order.

    Names such as ``{result_table}`` become their paragraphs, and a shared ``"return"`` stands in for a missing Returns
    section. The function is not wrapped, and nothing else changes.
    """

    def complete(function: Function) -> Function:
        if function.__doc__ is not None:  # python -OO drops docstrings
            text = inspect.cleandoc(function.__doc__)
            for name, paragraph in _PARAGRAPHS.items():
                text = text.replace(name, paragraph)
            summary, *sections = _HEADING.split(text)
            has_own = sections and sections[0].startswith(_PARAMETERS)
            own = entries(sections.pop(0).removeprefix(_PARAMETERS)) if has_own else {}
            known = {**shared, **own}
            # An entry for a parameter that is gone stays, for the tests to find.
            names = [*inspect.signature(function).parameters, *own]
            listed = dict.fromkeys(known[name] for name in names if name in known)
            if "return" in shared and _RETURNS not in text:
                sections.insert(0, _RETURNS + shared["return"])
            function.__doc__ = "\n\n".join([summary, _PARAMETERS + "\n".join(listed), *sections])
        return function

    return complete


def entries(section: str) -> dict[str, str]:
    """The entries of a Parameters section, by name. One that is headed ``a, b`` stands under both."""
    found = re.split(r"\n(?=\S)", section.strip())
    return {name: entry for entry in found for name in entry.partition("\n")[0].split(", ")}


#: For whatever reads expression and a design.
TESTS = entries("""
adata
    Expression, with a row for each sample or cell and a column for each gene.
sets
    The gene sets: a :class:`~pygsa.GeneSets`, a dict from each name to its genes, a file such as a GMT, a table with
    the columns ``source`` and ``target``, or the name of a bundled collection (``"hallmark"``, ``"progeny"``,
    ``"go:bp"``). Sets that use other identifiers than the data, or are from another species, are translated.
pathways
    Pathways with their edges, as from :func:`pygsa.io.read_pathways`.
design
    The question, such as ``Design("genotype", reference="WT")``. See :class:`~pygsa.Design`.
statistic
    The measure of each gene's differential expression, as in :func:`~pygsa.tl.gene_stats`.
universe
    The background: all the genes that could have been picked, whether or not they are in any set. A plain list of genes
    needs it. Otherwise it defaults to the genes that were tested, without those that are constant or seldom detected.
top, fraction
    Pick this many genes, or this share of the background, with the largest statistics.
padj, lfc
    Pick the genes with at most this adjusted p-value, or at least this absolute log fold change. They can be combined
    with each other and with ``top`` or ``fraction``. If no rule is given, ``padj`` is 0.05.
collapse
    Which score to use when a ranking lists a gene more than once: ``"max_abs"``, ``"max"``, ``"min"`` or ``"mean"``.
    By default one is chosen at random, the same in every run, since taking the strongest would favour such genes.
key
    For an AnnData without a design: where in ``uns`` it holds the result of scanpy's ``rank_genes_groups``, or the
    column of ``obs`` that names clusters, whose marker genes are then worked out.
layer
    The layer of the AnnData to read, in place of ``X``.
mask
    The genes to analyse: a list of them, ``True`` or ``False`` for each, or the name of such a column of ``var``.
gene_symbols
    The column of ``var`` that names the genes, in place of ``var_names``.
normalize
    What the matrix holds. By default pygsa works that out, and puts the values on a normalised log scale if they are
    not on one. To say it yourself, pass ``"counts"``, ``"linear"`` (TPM, FPKM, CPM), ``"intensities"`` (mass
    spectrometry), ``"log1p"`` (scanpy's log-normalised cells) or ``"log"``. ``False`` takes the values as they are.
min_size, max_size
    Leave out sets with fewer, or more, measured genes than this. ``max_size=None`` sets no upper limit.
permutations
    How many permutations every set gets. If the samples can be arranged in fewer ways, each way is used once.
max_permutations
    The most permutations that a set can get. By default there is no fixed limit: the test spends further effort on the
    promising sets, so that their p-values can be far smaller than 1 over ``permutations``. To give every set the same
    number, make the two equal.
rng
    The seed for random numbers, or a NumPy generator. The same seed gives the same result, and ``None`` a new one.
n_jobs
    How many threads to use. By default, up to one for each core. The result does not depend on it.
key_added
    Also store the result in the AnnData, as ``uns[key_added]["table"]``, with the settings and the record of the run in
    ``uns[key_added]["params"]``. Without it, the data is not changed.
""")

#: For the tools that work on one block of variables or on two, without a design.
BLOCKS = TESTS | entries("""
adata
    An AnnData, a table of samples × variables, or a MuData together with ``modality``.
other
    The second block of variables: an AnnData, a table or Series, one or more columns of ``obs``, a key of ``obsm``, or
    a modality of the MuData. Samples are matched by name. Those that one block lacks, or that have a missing value in a
    table, are left out.
axis
    What to cluster: ``"samples"`` or ``"genes"``.
scale
    Give each variable a variance of 1 first. Otherwise those that vary more count for more.
influence
    Rebuild the tree without each sample or gene in turn, to find those that sway it.
max_memory
    The gigabytes of memory that the distances may take. By default, what is free.
folds
    For cross-validation: the number of folds, a column of ``obs`` that assigns them, or ``None`` to skip it. Scaling,
    selection and tuning are all redone inside each fold.
block
    A column of ``obs``, such as the subject, whose samples are related and so are always held out together.
independent
    Confirms that each row is its own subject, where there are so many that they look like cells.
modality
    The modality to analyse, if the data is a MuData.
other_layer, other_normalize
    Like ``layer`` and ``normalize``, for a second block that is an AnnData. A table is taken as it is.
    ``normalize=False`` holds for both blocks, unless ``other_normalize`` is given.
key_added
    Also store the fit in ``uns[key_added]``, where :func:`~pygsa.tl.stored_fit` finds it. The scores go in
    ``obsm[key_added]`` and ``obsm[key_added + "_other"]``, and the genes' loadings and weights in ``varm[key_added]``
    and ``varm[key_added + "_weights"]``. The second block is never changed.
""")

#: For whatever reads a result table.
RESULTS = entries("""
table
    A result table, as any set test returns it.
alpha, column
    A set counts as significant when its value in ``column`` is at most ``alpha``.
""")

#: For plots.
PLOTS = {**TESTS, **RESULTS, "return": "The matplotlib axes."} | entries("""
table
    A test's result table, or an AnnData together with ``key``.
fit
    The result of :func:`~pygsa.tl.pca`, :func:`~pygsa.tl.cca` or :func:`~pygsa.tl.pls`, or an AnnData together with
    ``key``.
key
    The ``key_added`` under which the AnnData holds the result to draw.
data
    An AnnData with a design or, without one, a ranking or a table of differential expression results.
top
    How many sets to show. Where there are several analyses, they take turns to choose their strongest.
gene_set
    The name of the set to draw.
gene_sets
    The names of the sets to show, in this order, in place of the strongest.
sort
    ``"effect"`` puts the set with the largest mean effect on top, and ``"name"`` sorts the sets by the alphabet.
by
    The column that names the analyses. A table of several cell types, contrasts or methods needs none.
order
    The analyses to show, in this order. By default, categories keep their order, and numbers run 1, 2, 10.
level
    Which analysis to draw, where there are several, such as a cell type or a contrast.
components
    The components for the two axes, counted from 1.
other
    Show the second block of a CCA or PLS, in place of the first.
cmap
    A matplotlib colour map, or its name.
ax
    The matplotlib axes to draw on. By default, a new figure is made.
show
    Display the figure at once. A notebook does that anyway.
""")

#: For readers, writers and downloads.
FILES = entries("""
sheet
    The worksheet, for an Excel workbook that has several. Any path can name one too, as in ``"study.xlsx:counts"``.
decimal
    The decimal mark, ``"."`` or ``","``, for a file whose numbers could be read either way.
inputs
    Files that must not be overwritten. If ``path`` is one of them, nothing is written.
namespace
    One branch of the Gene Ontology: ``"BP"`` (biological process), ``"MF"`` (molecular function) or ``"CC"`` (cellular
    component). By default, all three.
evidence, exclude_evidence
    Use only the annotations with these evidence codes, or all but them. For example, ``exclude_evidence="IEA"`` leaves
    out those that no curator has reviewed.
relations
    The kinds of link along which a term passes its genes up to more general terms. The default is topGO's: ``is_a``,
    ``part_of`` and the three ``regulates`` relations. Links between namespaces are never followed.
species
    ``"human"``, ``"mouse"``, ``"rat"`` or ``"zebrafish"``.
identifiers
    How to name the genes: ``"symbol"`` or ``"entrez"``.
release
    The release to use. By default it is the newest that you have downloaded, which needs no network, or else the
    provider's latest. ``"latest"`` always asks the provider. The result's ``source`` says which it was.
""")
