"""Principal components against prcomp."""

from collections.abc import Iterator
from typing import Any

from pygsa import tl
from pygsa.analysis.multivariate.blocks import as_adata, read_block
from pygsa.analysis.options import Shared
from pygsa.r._quantity import Quantity
from pygsa.r._referee import Referee
from pygsa.r.adapters._multivariate import TOLERANCE, shown, up_to_sign

REFERENCE = "stats::prcomp"
DIFFERENCES = ("Signs are fixed: each component's largest loading is positive. R's depend on its LAPACK.",)


def compare(r: Referee, data: Any, sets: None, design: None, **options: Any) -> Iterator[Quantity]:
    fit = r.ours(tl.pca, data, **options)
    options = (tl.pca.__kwdefaults__ or {}) | options
    x = read_block(as_adata(data, options["modality"]), Shared.among(options)).values
    theirs = r("stats_prcomp", x=x, scale=options["scale"], count=len(fit.summary), shown=shown(x.shape[1]) + 1)
    yield Quantity(
        "variance", fit.summary.index, fit.summary["variance"], theirs["variance"], by="stats", rtol=TOLERANCE
    )
    yield from up_to_sign(fit, theirs, ["scores", "loadings"], "stats")
