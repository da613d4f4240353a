"""A formula's model matrix, split into what is tested and what is adjusted for."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import pandas as pd
from formulaic import Formula, ModelSpec, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.types import Term
from scipy.linalg import null_space

from pygsa._messages import NotTestableError, examples, option
from pygsa.record import mention
from pygsa.stats.arrays import Floats

# A name in backticks, or a bare one that is no function, attribute, keyword or quoted text.
_NAME = re.compile(r"""`([^`]+)`|"[^"]*"|'[^']*'|(?<![\w.])([^\W\d]\w*)\b(?![.(]|\s*=[^=])""")


def formula_columns(formula: str, available: pd.Index) -> list[str]:
    """The columns that a formula reads, directly or inside a transform such as ``scale(age)``."""
    return _columns_in(_parse(formula), available)


def added_columns(formula: str, tests: Sequence[str], available: pd.Index) -> set[str]:
    """The columns that are only covariates: each is a term of its own, is in no other, and is not tested."""
    terms = list(_parse(formula))
    alone = [term for term in terms if len(term.factors) == 1 and term.factors[0].expr in available]
    others = _columns_in([term for term in terms if term not in alone], available)
    tested = {name for test in tests for pair in _NAME.findall(test) for name in pair}
    return {term.factors[0].expr for term in alone} - {*others, *tested, *tests}


def _columns_in(terms: Iterable[Term], available: pd.Index) -> list[str]:
    names = set()
    for factor in (factor for term in terms for factor in term.factors):
        if factor.eval_method is factor.EvalMethod.LOOKUP:
            names.add(factor.expr)
        else:
            names.update(name for pair in _NAME.findall(factor.expr) for name in pair if name in available)
    return sorted(names)


def formula_contrasts(formula: str, columns: pd.DataFrame) -> tuple[Floats, Callable[[str], Floats]]:
    """The model matrix, and a function from a test to its rows of weights on the coefficients."""
    try:
        frame = _parse(formula).get_model_matrix(columns, na_action="raise")
    except (FormulaicError, ValueError) as error:
        raise ValueError(f"Cannot build {formula!r} from adata.obs: {error}") from None
    matrix, names = np.asarray(frame, dtype=float), np.array(frame.model_spec.column_names)
    if not np.isfinite(matrix).all():
        raise ValueError(f"{formula!r} gives values that are not finite. Check its transforms, such as a log of 0.")

    def weights_of(test: str) -> Floats:
        contrasts = _contrasts(frame.model_spec, test)
        rest = matrix @ null_space(contrasts)
        if np.linalg.matrix_rank(np.column_stack([rest, np.ones(len(rest))])) > (
            np.linalg.matrix_rank(rest) if rest.size else 0
        ):
            raise ValueError(
                f"{option('test', test)} in {formula!r} asks whether expression is zero, not whether it differs. Keep "
                "the intercept, or test a difference between coefficients."
            )
        mention("formula", f"Testing {examples(names[contrasts.any(axis=0)])} in {formula!r}.")
        return contrasts

    return matrix, weights_of


def split_formula(formula: str, test: str, columns: pd.DataFrame) -> tuple[Floats, Floats]:
    """Columns whose coefficients are the tested contrasts, and columns that span the model when those are zero."""
    matrix, weights_of = formula_contrasts(formula, columns)
    contrasts = weights_of(test)
    # Rounding makes equal design rows exactly equal, so that their arrangements are counted once.
    return _rounded(matrix @ np.linalg.pinv(contrasts)), _rounded(matrix @ null_space(contrasts))


def _parse(formula: str) -> SimpleFormula:
    try:
        parsed = Formula(formula)
    except FormulaicError as error:
        raise ValueError(f"Cannot read the formula {formula!r}: {str(error).splitlines()[0]}") from None
    if not isinstance(parsed, SimpleFormula):
        raise ValueError(f"Expression is the response, so write only the right-hand side: '~ a + b', not {formula!r}.")
    return parsed


def _contrasts(spec: ModelSpec, test: str) -> Floats:
    unit = np.eye(len(spec.column_names))
    factors = {part.strip().strip("`") for part in test.split(":")}
    for term, columns in spec.term_indices.items():
        if {factor.expr for factor in term.factors} == factors:
            if not columns:
                raise NotTestableError(f"{test!r} is the same in every sample: test a term that varies.")
            return unit[columns]
    if test in spec.column_names:
        return unit[[spec.column_names.index(test)]]
    try:
        constraints = spec.get_linear_constraints(test)
    except (FormulaicError, KeyError, RuntimeError, ValueError):
        constraints = None
    if constraints is None or np.any(constraints.constraint_values) or not np.any(constraints.constraint_matrix):
        raise NotTestableError(
            f"{option('test', test)} is not in the formula. Name a term ({examples(spec.terms, 30)}), or a coefficient "
            f"or a contrast of them ({examples(spec.column_names, 30)}), with backticks around names that hold ':'."
        )
    return np.asarray(constraints.constraint_matrix, dtype=float)


def _rounded(columns: Floats) -> Floats:
    scale = 2.0 ** np.frexp(np.abs(columns).max(axis=0, initial=0))[1]
    return np.round(columns / scale * 2**46) / 2**46 * scale
