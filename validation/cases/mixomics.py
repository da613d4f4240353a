"""Ridge CCA and the PLS family against mixOmics, which needs R 4.4 or later."""

from functools import partial

from validation import inputs
from validation.case import Case
from validation.cases.multivariate import tall, wide

case = partial(Case, against="mixOmics")

CASES = [
    case("rcc", "cca", wide, "lipids", method="ridge", ridge=0.5, other_ridge=0.1),
    case("rcc_tuned", "cca", wide, "lipids", method="ridge"),
    case("rcc_unscaled", "cca", tall, "lipids", method="ridge", ridge=2.0, other_ridge=0.0, scale=False),
    case("pls", "pls", wide, "lipids", n_components=3),
    case("pls_unscaled", "pls", tall, "lipids", scale=False),
    case("pls_canonical", "pls", wide, "lipids", mode="canonical", n_components=3),
    case("spls", "pls", wide, "lipids", keep=10, other_keep=3, n_components=3),
    case("spls_canonical", "pls", wide, "lipids", keep=10, other_keep=3, mode="canonical"),
    case("plsda", "pls", wide, "diet"),
    case("splsda", "pls", wide, "diet", keep=8),
    case("splsda_of_leukaemia", "pls", inputs.bundled, "subtype", keep=50),
]
