"""A signed set's members: what their weights predict, and what they did."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pygsa._docstrings import PLOTS, documented
from pygsa._messages import check_count
from pygsa.analysis.options import Mask, Normalize, SetsLike, Shared
from pygsa.analysis.run import check_design_fits
from pygsa.analysis.study import Study
from pygsa.design import Design
from pygsa.methods import METHODS
from pygsa.pl import _style
from pygsa.pl._fits import name_points
from pygsa.pl._one_set import as_tested, gene_scores


@documented(PLOTS)
def targets(
    data: Any,
    sets: SetsLike,
    design: Design | None = None,
    *,
    gene_set: str,
    top: int = 12,
    level: str | None = None,
    key: str | None = None,
    layer: str | None = None,
    mask: Mask = None,
    gene_symbols: str | None = None,
    normalize: Normalize = "auto",
    ax: Axes | None = None,
    show: bool = False,
) -> Axes:
    """Show which targets make a regulator or pathway look active, by drawing each one's change against its weight.

    Parameters
    ----------
    gene_set
        The set to draw. Where its weights are only signs, the members are spread out sideways.
    top
        How many members to name: those with the largest product of weight and change.
    key
        The ``key_added`` of a stored result, which supplies the design and the test's options. Or else the key of
        scanpy's ``rank_genes_groups``.

    Examples
    --------
    >>> adata = pygsa.datasets.golub()
    >>> design = pygsa.Design("subtype", reference="ALL")
    >>> ax = pygsa.pl.targets(adata, "progeny", design, gene_set="NFkB")
    """
    check_count("top", top, minimum=0)
    tested = as_tested(data, sets, design, Shared(layer, mask, gene_symbols, normalize, key=key), level, None)
    prepared, (matched, title) = tested.given, tested.one_set(str(gene_set))
    if isinstance(prepared, Study):
        check_design_fits(METHODS["camera"], prepared.model)
    scores = gene_scores(prepared, "moderated_t")
    own = matched.incidence if matched.weights is None else matched.weights
    members = pd.DataFrame({"x": own.data.astype(float), "y": scores[own.indices]}, matched.genes[own.indices])
    members = members.sort_index().assign(push=members["x"] * members["y"])

    ax = _style.axes(ax, 6, 4.4)
    if (members["x"].abs() == 1).all():
        members["x"] += np.random.default_rng(0).uniform(-0.5, 0.5, len(members))
        ax.set_xticks([-1, 1], ["repressed targets", "induced targets"])
        ax.set_xlim(-1.7, 1.7)
    else:
        ax.set_xlabel("weight")
    sides = {"active": (members["push"] > 0, _style.UP), "inactive": (members["push"] <= 0, _style.DOWN)}
    dots = [
        ax.scatter(members["x"][on], members["y"][on], 14, hue, alpha=0.7, linewidths=0) for on, hue in sides.values()
    ]
    for line in (ax.axhline, ax.axvline):
        line(0, color=_style.MUTED, linewidth=0.8, zorder=0)
    named = members.loc[members["push"].abs().nlargest(top).index]
    ax.autoscale_view()
    name_points(ax, [(gene, x, y, "black") for gene, x, y, _ in named.itertuples()])
    labels = [f"as if {state} ({on.sum():,})" for state, (on, _) in sides.items()]
    _style.legend(ax, dots, labels, loc="upper center", bbox_to_anchor=(0.5, -0.13), ncols=2)
    ax.set_ylabel("moderated t" if isinstance(prepared, Study) else "gene score")
    ax.set_title(_style.wrap(title, 55), size=10)
    return _style.done(ax, show)
