"""What an adapter asks R through, and the inputs that most references take."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from pygsa._messages import keyword
from pygsa.methods import FITS
from pygsa.r import _session
from pygsa.r._plain import as_python, as_r
from pygsa.sets.matched import MatchedSets
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.draws import sample_permutations
from pygsa.stats.fits import Fit, Generalized
from pygsa.stats.model import Model

Result = TypeVar("Result")


class Referee:
    """Runs both sides of one validation, and keeps their versions and run times."""

    def __init__(self) -> None:
        self.versions: dict[str, str] = {}
        self.seconds = {"pygsa": 0.0, "R": 0.0}

    def __call__(self, reference: str, /, **inputs: Any) -> Any:
        """What the function in ``r_reference/R/<reference>.R`` returns for these inputs."""
        self.versions |= _session.require(_session.packages_of(reference))
        return as_python(self._timed("R", preload(reference, **inputs)))

    def ours(self, function: Callable[..., Result], /, *arguments: Any, **options: Any) -> Result:
        """Call pygsa's side."""
        return self._timed("pygsa", lambda: function(*arguments, **options))

    def _timed(self, side: str, call: Callable[[], Result]) -> Result:
        start = time.perf_counter()
        result = call()
        self.seconds[side] += time.perf_counter() - start
        return result


def preload(name: str, /, **inputs: Any) -> Callable[[], Any]:
    """Load a reference's packages and move its inputs to R. What is left to the returned function is R's own work."""
    _session.require(_session.packages_of(name))
    function = _session.load(name, *_session.files_of(name))
    converted = {argument: as_r(value) for argument, value in inputs.items()}
    return lambda: _session.run(function, **converted)


def set_indices(sets: MatchedSets) -> list[Ints]:
    """Each set's genes as rising positions, counted from 1 as R does."""
    return [np.sort(sets.members(row)) + 1 for row in range(len(sets))]


def null_matrix(model: Model) -> Floats:
    """The null model's columns, of full rank: an indicator per block (or the intercept), then the covariates."""
    return np.hstack([model.blocks[:, None] == np.arange(model.block_count), model.distinct_covariates])


def design_matrix(model: Model) -> Floats:
    """The null model's columns, then the tested ones: limma tests the last by default."""
    return np.hstack([null_matrix(model), model.tested])


def no_counterpart(fit: Fit) -> ValueError:
    """The refusal of a check that R cannot make with this kind of fit."""
    what = FITS[fit.features[0]] if fit.features else "several comparisons"
    return ValueError(
        f"R has no counterpart to this test with {what}. The moderated t on which it rests can be checked in "
        "Python, with pygsa.r.validate('gene_stats', adata, design)."
    )


def study_in_r(fit: Fit) -> dict[str, Any]:
    """The list that the R function ``gene_statistic`` takes as ``study``."""
    if isinstance(fit, Generalized):
        raise no_counterpart(fit)
    model = fit.model
    columns = {"null": null_matrix(model), "tested": model.tested, "outcome": model.outcome, "event": model.event}
    return {"x": fit.x.T, **columns, "blocks": model.block_count, "signed": model.signed, "trend": fit.trend}


def replayed_orders(model: Model, options: Mapping[str, Any]) -> Ints:
    """The permutations that pygsa drew, a row each, as R indices: ``x[, order]`` is permuted against a fixed design."""
    if options.get("max_permutations", options["permutations"]) != options["permutations"]:
        raise ValueError(
            "R replays one fixed count of permutations. "
            f"Set {keyword('permutations')}, and leave out {keyword('max_permutations')}."
        )
    return np.argsort(sample_permutations(model, options["rng"]).first(options["permutations"]), axis=1) + 1
