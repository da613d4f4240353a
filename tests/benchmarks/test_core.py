"""ora, gsea, gsa, camera, fry and roast beside their R references. R's inputs are loaded before its clock starts."""

import pytest

from pygsa import tl
from pygsa.r._referee import design_matrix, set_indices
from pygsa.stats.threads import thread_count
from tests.benchmarks.in_r import prepared
from tests.with_r import r_call

PERMUTATIONS, ROTATIONS = 1000, 1999
ORA, GSEA, GSA = "Over-representation", "GSEA, 1,000 sample permutations", "GSA, 1,000 permutations"
CAMERA, FRY, ROAST = "camera, estimated correlation", "fry", "roast, 1,999 rotations"


def fixed(count):
    return {"permutations": count, "max_permutations": count}


def named_sets(job):
    """The sets that pygsa tests, by name. R is spared the ones that the size limits drop."""
    sets = prepared(job)[1]
    return {name: sets.genes[sets.members(row)] for row, name in enumerate(sets.names)}


def test_ora(race, job):
    picked = job.top_genes
    race(ORA, "pygsa", lambda: tl.ora(picked, job.sets, universe=job.adata.var_names), rounds=20)


def test_ora_fora(race, job):
    sets = {name: list(genes) for name, genes in job.sets.items()}
    call = r_call(
        "fgsea_fora", sets=sets, picked=job.top_genes, universe=job.adata.var_names, min_size=15, max_size=500
    )
    race(ORA, "fgsea::fora", call, at_least=2, rounds=5, version=call.version)


@pytest.mark.parametrize(
    ("work", "method", "options"),
    [
        (GSEA, "gsea", fixed(PERMUTATIONS)),
        (GSA, "gsa", fixed(PERMUTATIONS)),
        (CAMERA, "camera", {}),
        (FRY, "fry", {}),
        (ROAST, "roast", fixed(ROTATIONS)),
    ],
    ids=["gsea", "gsa", "camera", "fry", "roast"],
)
def test_pygsa(race, job, work, method, options):
    race(work, "pygsa", lambda: getattr(tl, method)(job.adata, job.sets, job.design, **options))


def test_gsea_fgsea(race, job):
    study = prepared(job)[0]
    inputs = {"x": study.x.T, "genes": study.genes, "labels": study.model.outcome, "sets": named_sets(job)}
    call = r_call("fgsea_label", **inputs, permutations=PERMUTATIONS, processes=thread_count(None))
    race(GSEA, "fgsea::fgseaLabel", call, at_least=10, version=call.version)


def test_gsa_gsa(race, job):
    study = prepared(job)[0]
    inputs = {"x": study.x.T, "genes": study.genes, "groups": study.model.outcome + 1, "sets": named_sets(job)}
    call = r_call("gsa_two_class", **inputs, permutations=PERMUTATIONS)
    race(GSA, "GSA::GSA", call, at_least=400, version=call.version)


@pytest.mark.parametrize(
    ("work", "function", "options", "at_least", "rounds"),
    [(CAMERA, "camera", {}, 2, 5), (FRY, "fry", {}, 10, 1), (ROAST, "mroast", {"rotations": ROTATIONS}, 100, 1)],
    ids=["camera", "fry", "mroast"],
)
def test_limma(race, job, work, function, options, at_least, rounds):
    study, sets = prepared(job)
    inputs = {"x": study.x.T, "sets": set_indices(sets), "design": design_matrix(study.model)}
    call = r_call(f"limma_{function}", **inputs, **options)
    race(work, f"limma::{function}", call, at_least=at_least, rounds=rounds, version=call.version)
