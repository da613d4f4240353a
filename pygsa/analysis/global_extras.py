"""What the global test adds on request: offsets, comparison with random sets, and the focus level procedure."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pygsa._messages import check_choice, examples, option, tool
from pygsa.analysis.global_tests import GlobalTests
from pygsa.analysis.study import Study
from pygsa.analysis.table import Rows
from pygsa.record import mention
from pygsa.sets.matched import MatchedSets
from pygsa.sets.ontology import Ontology
from pygsa.stats.arrays import Floats
from pygsa.stats.graphs.focus_level import find_focus, focus_level
from pygsa.stats.per_set.comparative import comparative
from pygsa.stats.quadratic.score_tests import LinearNull
from pygsa.stats.set_sums import used_genes

_MOST_ATOMS = 14


def with_offset(study: Study, column: str, name: str) -> Study:
    """The samples, with this column added to the linear predictor of the named model of the outcome."""
    fit = study.ordinary_fit("global_test")
    model = fit.model
    if name not in ("logistic", "poisson", "cox") and not (name != "multinomial" and model.kind == "continuous"):
        raise ValueError(
            f"{option('offset')} is on the scale of the outcome's model. Name that: "
            f"{option('model', 'logistic')}, 'poisson' or 'cox'."
        )
    check_choice("column of numbers, with one value for each sample,", column, study.obs.select_dtypes("number"))
    offset = study.obs[column].to_numpy(dtype=float, na_value=np.nan)
    if not np.isfinite(offset).all():
        raise ValueError(f"{examples(study.obs.index[~np.isfinite(offset)])} have no {column!r}. Leave them out.")
    if name in ("auto", "linear"):
        model = replace(model, outcome=model.outcome - offset, tested=model.tested - offset[:, None])
    else:
        model = replace(model, offset=offset)
    return replace(study, fit=replace(fit, model=model))


def among_random_sets(tests: GlobalTests, sets: MatchedSets, draws: int) -> Rows:
    """The column ``comparative``."""
    if tests.directional or tests.model.offset is not None:
        raise ValueError(f"{option('comparative')} goes with neither {option('directional')} nor {option('offset')}.")
    # In order of name, so that the draws do not depend on the order of the columns.
    pool, residuals = pd.Index(sets.genes).argsort(), LinearNull(tests.model).residuals
    shares = comparative(tests.x, residuals, tests.model.null_df, sets.incidence, pool, draws, tests.rng, tests.n_jobs)
    return {"comparative": shares}


def along_graph(tests: GlobalTests, sets: MatchedSets, pvals: Floats, atoms: int) -> Rows:
    """The columns of the focus level procedure."""
    if not isinstance(sets.collection, Ontology):
        raise ValueError(
            f"{option('focus_level')} needs the graph of an Ontology, such as {tool('pygsa.datasets.go', '()')}."
        )
    if atoms > _MOST_ATOMS:
        raise ValueError(f"Each atom doubles the work, so {option('focus_level')} is at most {_MOST_ATOMS}. Try 10.")
    graph = sets.collection.graph(sets.names)
    # Each of many rounds of tests copies the genes, so those outside the terms are left out.
    used, members = used_genes(sets.incidence)
    tests, focus = replace(tests, x=tests.x[:, used]), find_focus(graph, members, atoms)
    mention("focus_level", f"The focus level has {len(focus):,} of the {len(sets):,} terms.", count=len(focus))
    fwer = focus_level(graph, focus, pvals, len(used), lambda unions: tests(unions)[:, 3])
    return {
        "fwer": fwer,
        "focus": np.isin(np.arange(len(sets)), [branch.term for branch in focus]),
        "most_specific": (fwer <= 0.05) & ~(graph.children @ (fwer <= 0.05)),
    }
