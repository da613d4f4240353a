"""What becomes of the members' weights in a method that cannot use all of them."""

from dataclasses import replace

import numpy as np

from pygsa._messages import examples, tool
from pygsa.methods import METHODS, SetWeights
from pygsa.record import mention, warn
from pygsa.sets.matched import MatchedSets
from pygsa.sets.weights import unless_plain, with_values

_TESTS = tuple(method.name for method in METHODS.values() if method.set_weights != "none")


def usable_weights(name: str, uses: SetWeights, sets: MatchedSets) -> MatchedSets:
    """The sets with as much of their weights as the method uses. Ignoring a sign would give wrong directions."""
    if sets.weights is None:
        return sets
    if uses == "none" and sets.signed:
        signed = sets.names[np.unique(sets.weights.tocoo().row[sets.weights.data < 0])]
        raise ValueError(
            f"{name} cannot use negative weights, as in {examples(signed, 3)}: it would take a repressed gene for an "
            f"induced one. These can: {', '.join(other for other in _TESTS if other != name)}. Or take each set's "
            f"two halves apart, with {tool('sets.split', '()')}, or drop the signs, with "
            f"{tool('sets.unweighted', '()')}."
        )
    if uses != "all" and (np.abs(sets.weights.data) != 1).any():
        used = "only the signs of the members' weights" if uses == "signs" else "no weights"
        warn("weights_ignored", f"{name} uses {used}, so every member of a set counts the same.", uses=uses)
        sets = replace(sets, weights=unless_plain(with_values(sets.weights, np.sign(sets.weights.data))))
    if sets.signed:
        mention("signed_sets", "The sets are signed, so up means active: members move the way that their signs say.")
    return sets
