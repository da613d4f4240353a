"""The classes of results, and what opens stored ones."""

from pygsa.analysis.multivariate.fits import Clusters, Components, PairedComponents, Tree
from pygsa.analysis.multivariate.pls_fit import PLSFit
from pygsa.analysis.multivariate.stored import stored_fit
from pygsa.analysis.scores.stored import get_scores

__all__ = ["Clusters", "Components", "PLSFit", "PairedComponents", "Tree", "get_scores", "stored_fit"]
