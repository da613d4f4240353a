"""fry against limma's."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._limma import CONSTANT_GENES, limma_inputs
from pygsa.sets.matched import MatchedSets
from pygsa.tl._study import Study

REFERENCE = "limma::fry"
DIFFERENCES = (CONSTANT_GENES,)


def compare(
    r: Referee, study: Study, sets: MatchedSets, table: pd.DataFrame, options: Mapping[str, Any]
) -> Iterator[Quantity]:
    theirs = r("limma_fry", **limma_inputs(study, sets))
    yield Quantity("pval", sets.names, table["pval"], theirs["pval"], rtol=1e-8)
    yield Quantity("is up", sets.names, table["direction"] == "up", theirs["up"])
    yield Quantity("pval_mixed", sets.names, table["pval_mixed"], theirs["pval_mixed"], rtol=1e-8)
