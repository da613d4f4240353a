"""Random data, sets, designs and options for every method, compared live with R.

    python -m validation.sweep [--rounds 40] [--start 0] [METHOD ...]

A round is fixed by its method and its number, so ``--start N --rounds 1`` repeats it.
"""

import argparse
import logging
import sys
import zlib
from collections import Counter
from dataclasses import replace

import numpy as np

import pygsa
from pygsa import Design, Pathways
from pygsa.methods import METHODS
from pygsa.r import RError, RMissingError
from pygsa.r._referee import Referee
from pygsa.stats.graphs.decorrelation import ALGORITHMS
from pygsa.stats.multivariate.distances import DISTANCES
from pygsa.stats.multivariate.trees import LINKAGES
from pygsa.stats.per_set.aggregates import TRANSFORMS
from tests import ontologies, simulate
from tests.simulate_blocks import linked
from validation.case import Case

DESIGNS = {
    "two_groups": simulate.GROUPS,
    "classes": Design("stage"),
    "continuous": Design("dose"),
    "survival": Design("days", event="relapse"),
    "contrast": Design.formula("~ group * sex", test="group:sex"),
    "term": Design.formula("~ stage + age", test="stage"),
}
_EITHER = (False, True)
_PICKS = {"top": (3, 10, 25, 60), "direction": ("both", "both", "up", "down")}
_INSIDE = ("gene_influence", "gene_tree", "sample_influence")
_FEW = (15, 40)
#: For each method, the values that each option is drawn from. A method that is not listed runs with its defaults.
OPTIONS = {
    "camera": {"correlation": (None, None, 0.01, 0.2)},
    "cca": {"ridge": (0.05, 2.0), "other_ridge": (0.0, 0.3), "method": ("ridge",), "scale": _EITHER},
    "gene_stats": {
        "statistic": ("moderated_t", "moderated_t", "t", "welch", "wilcoxon", "signal_to_noise"),
        "adjust": ("bh", "by", "holm"),
    },
    "gene_tree": {"scale": _EITHER, "directional": (False, False, True), "model": ("linear",)},
    "gene_influence": {"scale": _EITHER, "model": ("linear",)},
    "global_test": {"scale": _EITHER, "directional": (False, False, 0.5), "permutations": (0, 0, 0, 200)},
    "gsa": {
        "score": ("maxmean", "maxmean", "mean", "absmean"),
        "restandardize": ("catalog", "catalog", "data", None),
        "permutations": _FEW,
    },
    "gsea": {"weight": (0, 1, 1, 1.5), "statistic": ("moderated_t", "t"), "permutations": _FEW},
    "gsea_preranked": {"weight": (0, 1, 1, 2), "direction": ("both", "both", "up", "down")},
    "hclust": {"linkage": tuple(LINKAGES), "distance": tuple(DISTANCES), "k": (2, 4), "scale": _EITHER},
    "kernel_test": {"kernel": ("gaussian", "quadratic"), "bandwidth": (0.5, 1, 3), "permutations": (0, 0, 40)},
    "kmeans": {"k": (2, 3, 5), "scale": _EITHER},
    "log_cpm": {"min_samples": (None, 2, 5)},
    "mean_test": {
        "aggregate": ("mean", "median", "maxmean"),
        "transform": tuple(TRANSFORMS),
        "permute": ("samples", "genes"),
        "statistic": ("moderated_t", "t"),
        "permutations": _FEW,
    },
    "mediate": {"outcome": ("age",), "summary": ("mean", "component"), "confidence": (0.9, 0.95)},
    "ora": {
        "test": ("fisher", "fisher", "binomial", "z", "chi_square"),
        "depletion": _EITHER,
        "annotated_only": _EITHER,
        "bias": (None, None, "expression"),
        **_PICKS,
    },
    "pca": {"n_components": (2, 5), "scale": _EITHER},
    "pca_test": {"n_components": (1, 2, 0.6, "kaiser", "elbow"), "scale": _EITHER, "permutations": (0, 0, 40)},
    "pls": {"n_components": (1, 3), "algorithm": ("nipals", "simpls"), "scale": _EITHER},
    "roast": {"permutations": (500,)},
    "score": {"method": ("gsva", "ssgsea", "zscore", "plage")},
    "scorepage": {"similarity": ("correlation", "covariance", "cosine", "dot"), "permutations": (200,)},
    "spia": {"top": _PICKS["top"], "permutations": (500,)},
    # Twice as much of weight, whose decisions can turn on the last bit.
    "topgo": {"algorithm": (*ALGORITHMS, "weight", "weight"), "cutoff": (0.01, 0.1), "depth": (1, 2, 4)},
}


def drawn_case(method, number):
    """One round."""
    rng = np.random.default_rng([zlib.crc32(method.encode()), number])
    options = {name: _one_of(rng, values) for name, values in OPTIONS.get(method, {}).items()}
    name, seed = f"{method} {number}", int(rng.integers(2**31))
    if method in ("cca", "pls", "pca", "hclust", "kmeans"):
        blocks = linked(n=int(rng.integers(15, 40)), genes=_one_of(rng, (6, 20, 50)), seed=seed)
        return Case(name, method, blocks, "lipids" if method in ("cca", "pls") else None, **options)
    if method == "log_cpm":
        return Case(name, method, simulate.counts(int(rng.integers(5, 20)), 150, seed), **options)
    adata = _data(rng, seed)
    sets, design = _sets(rng, adata.var_names), _design(rng, method)
    if method == "gene_stats":
        return Case(name, method, adata, None, design, **options)
    if method in _INSIDE:
        return Case(name, method, adata, sets["run0"], design, **options)
    options["min_size"] = _one_of(rng, (2, 5))
    if method == "score":
        return Case(name, method, adata, sets, **options)
    if method == "topgo":
        sets = _ontology(rng, adata.n_vars, seed)
        options |= _term_test(rng, options["algorithm"])
    if method in ("spia", "scorepage"):
        sets = Pathways({key: _edges(rng, genes) for key, genes in sets.items()})
    if method == "gsea_preranked":
        ranking = pygsa.tl.gene_stats(adata, simulate.GROUPS)["statistic"]
        return Case(name, method, ranking.round(_one_of(rng, (1, 12, 12))), sets, **options)
    return Case(name, method, adata, sets, design, **options)


def _one_of(rng, values):
    return values[rng.integers(len(values))]


def _data(rng, seed):
    n, genes = 2 * _one_of(rng, (3, 4, 6, 10, 15, 32)), _one_of(rng, (80, 150, 300))
    form = _one_of(rng, ("normal", "normal", "correlated", "skewed", "rounded", "counts"))
    if form == "counts":
        return simulate.counts(n, genes, seed)
    adata = simulate.study(n, genes, _one_of(rng, (0, 0.5, 1.5)), seed)
    if form == "correlated":
        adata.X += rng.normal(size=(n, 3)) @ rng.normal(size=(3, genes))
    elif form == "skewed":
        adata.X += rng.exponential(size=adata.shape) ** 1.5 / 2
    elif form == "rounded":
        adata.X, adata.obs["days"] = adata.X.round(1) + 0.03, np.ceil(adata.obs["days"] * 10)
    return adata


def _sets(rng, genes):
    """Runs of neighbours, which catch the planted genes, and scattered genes."""
    sizes = np.exp(rng.uniform(np.log(2), np.log(len(genes) / 2), 8)).astype(int)
    runs = {f"run{i}": genes[(start := rng.integers(30)) : start + size] for i, size in enumerate(sizes[:4])}
    scattered = {f"scattered{i}": rng.choice(genes, size, replace=False) for i, size in enumerate(sizes[4:])}
    return {name: list(members) for name, members in (runs | scattered).items()}


def _design(rng, method):
    kinds = METHODS[method].kinds if method in METHODS else ()
    kind = _one_of(rng, ("two_groups", *(kinds or ("two_groups", "continuous"))))
    design = DESIGNS[kind]
    if kind in ("contrast", "term"):
        return design
    adjusted = ({}, {}, {"covariates": ["age"]}, {"block": "pair" if kind == "two_groups" else "sex"})
    return replace(design, **({} if method == "mediate" else _one_of(rng, adjusted)))


def _ontology(rng, genes, seed):
    """A tangled graph in which, as in GO, many terms hold just the genes of one child."""
    drawn = ontologies.random(int(rng.integers(20, 120)), genes, seed)
    annotations = drawn.annotations
    bare = rng.choice(drawn.names[1:], len(drawn) // 3)
    return pygsa.Ontology(drawn.terms, drawn.edges, annotations[~annotations["term"].isin(bare)])


def _term_test(rng, algorithm):
    test = (
        "fisher"
        if algorithm in ("weight", "parentchild")
        else _one_of(rng, ("fisher", "fisher", "fisher", "ks", "t", "sum"))
    )
    picks = {name: _one_of(rng, values) for name, values in _PICKS.items() if test == "fisher" or name != "top"}
    return {"test": test, "join": _one_of(rng, ("union", "intersection")), **picks}


def _edges(rng, genes):
    return [(*rng.choice(genes, 2, replace=False), _one_of(rng, (1, 1, -1, 0))) for _ in range(2 * len(genes))]


def outcome(method, number):
    """A round's verdict in a word, and what to read if it failed. Input that pygsa turns down is "refused"."""
    case = drawn_case(method, number)
    described = f"{case.name}: {case.inputs[0].shape}, {case.inputs[2]}, {case.options}"
    try:
        result = case.run(Referee())
    except RError as error:
        return "FAILED", f"{described}\n{error}"
    except ValueError as error:
        return "refused", f"{described}\n{error}"
    return "agree" if result.passed else "FAILED", f"{described}\n{result}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(pygsa.r.references()))
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--start", type=int, default=0)
    parser.add_argument("--refusals", action="store_true", help="also show why rounds were refused")
    asked, total = parser.parse_args(), Counter()
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    for method in asked.methods:
        counts = Counter()
        for number in range(asked.start, asked.start + asked.rounds):
            try:
                verdict, details = outcome(method, number)
            except RMissingError as error:
                verdict, details = "NOT RUN", str(error)
            counts[verdict] += 1
            if verdict == "FAILED" or (verdict == "refused" and asked.refusals):
                print(details, end="\n\n")
        print(f"== {method}: {', '.join(f'{count} {verdict}' for verdict, count in counts.items())}", flush=True)
        total += counts
    print(f"== in all: {', '.join(f'{count} {verdict}' for verdict, count in total.items())}")
    return bool(total["FAILED"] or total["NOT RUN"])


if __name__ == "__main__":
    sys.exit(main())
