"""The question, in the user's words."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

import numpy as np

from pygsa._messages import check_count, keyword, option

_LISTS = (list, tuple, np.ndarray)


@dataclass(frozen=True, repr=False)
class Design:
    """The question to ask of the data, written in terms of the columns of ``adata.obs``.

    Every test takes a design. Samples with a missing outcome or covariate are left out, and the run says how many.

    Parameters
    ----------
    outcome
        The column that expression is tested against. For a categorical column, name a comparison with ``reference``;
        without one, the question is whether the levels differ at all. A numeric column is a continuous outcome, and a
        Boolean one compares ``True`` with ``False``. With ``sample``, a number that differs from cell to cell, such as
        pseudotime, compares each donor's ``"high"`` third of cells with the ``"low"`` one.
    group, reference
        The two levels to compare. Up means higher in ``group`` than in ``reference``. With two levels, either one is
        enough. With more, leave ``group`` out to compare every level with the reference, or give a list of them. The
        result then names each comparison in a column ``contrast``. ``reference="rest"`` stands for all the other levels
        together.
    event
        Makes ``outcome`` a survival time. The column is 1 or ``True`` at an event, and 0 or ``False`` when censored.
        Positive effects mean a higher hazard.
    covariates
        Columns to adjust for, such as sex, age or batch. Batches numbered 1, 2, 3 count as categories.
    block
        The column that pairs the samples or puts them in blocks, such as the patient. Samples are compared, and
        shuffled, only within a block.
    subject
        For repeated measures, the column that says whose each sample is. Unlike with ``block``, the outcome may vary
        between subjects, within them, or both, and visits may be missing.
    weights
        Precision weights, so that noisier values count for less: a column of ``obs`` with one for each sample, or a
        layer with one for each value. pygsa estimates them if this is ``"voom"`` (for each count), ``"quality"`` (for
        each sample) or ``"voom_quality"`` (both). Weights that came with the data, as those of limma's EList do, are
        used unless this is ``"none"``.
    subject_correlation
        With ``subject``, fixes one correlation for all genes and sets, as limma does. By default it is estimated, and
        each effect is judged by how it varies from subject to subject.
    sample
        For single cells, the column that says which sample or donor each cell is from, or a list of such columns. Cells
        are pooled into pseudobulk samples, since cells of one donor are not replicates. If a donor has cells in several
        conditions, each condition is a sample, and they are paired by donor.
    by
        Do a separate analysis for each level of this column, such as the cell type.
    independent
        Confirms that each row is its own subject, where there are so many that they look like cells.
    min_cells
        Leave out pseudobulk samples with fewer cells than this. The default is 10 where the rows look like cells, and
        otherwise 1.
    test
        Set by :meth:`formula`, which also puts the formula in ``outcome``.

    Examples
    --------
    Two groups, adjusted for sex:

    >>> design = pygsa.Design("genotype", reference="WT", covariates=["sex"])

    The same patients before and after treatment:

    >>> design = pygsa.Design("visit", reference="before", block="patient")

    Single cells, with a pseudobulk analysis for each cell type:

    >>> design = pygsa.Design("disease", reference="healthy", sample="donor", by="cell_type")

    Survival:

    >>> design = pygsa.Design("days", event="relapse")
    """

    outcome: str
    _: KW_ONLY
    group: Any = None
    reference: Any = None
    event: str | None = None
    covariates: Sequence[str] = ()
    block: str | None = None
    subject: str | None = None
    weights: str | None = None
    subject_correlation: float | None = None
    sample: str | Sequence[str] | None = None
    by: str | None = None
    independent: bool = False
    min_cells: int | None = None
    test: Any = None

    def __post_init__(self) -> None:
        covariates = [self.covariates] if isinstance(self.covariates, str) else self.covariates
        object.__setattr__(self, "covariates", tuple(dict.fromkeys(map(str, covariates))))
        if isinstance(self.sample, _LISTS):
            columns = tuple(dict.fromkeys(self.sample_columns))
            if not columns or not all(isinstance(column, str) for column in columns):
                raise ValueError(f"{keyword('sample')} must be the name of a column of adata.obs, or a list of them.")
            object.__setattr__(self, "sample", columns if len(columns) > 1 else columns[0])
        for role in ("group", "test"):
            if isinstance(value := getattr(self, role), _LISTS):
                if not len(value):
                    raise ValueError(f"{keyword(role)} is an empty list. Name at least one comparison.")
                levels = value.tolist() if isinstance(value, np.ndarray) else value
                object.__setattr__(self, role, tuple(dict.fromkeys(levels)))
        if self.subject_correlation is not None and (self.subject is None or not 0 <= self.subject_correlation < 1):
            raise ValueError(
                f"{option('subject_correlation')} needs {option('subject')}, and a value from 0 to below 1."
            )
        if self.event is not None and (self.subject is not None or self.weights not in (None, "none")):
            raise ValueError(
                f"Survival takes one unweighted row for each subject: drop {option('subject')} and {option('weights')}."
            )
        one_sample = [] if isinstance(self.sample, tuple) else ["sample"]
        for role in ("outcome", "event", "block", "subject", "weights", "by", *one_sample):
            value = getattr(self, role)
            if not isinstance(value, str) and (value is not None or role == "outcome"):
                raise ValueError(f"{role} must be the name of a column of adata.obs, not a {type(value).__name__}.")
        if self.outcome in (*self.covariates, self.block, self.subject, self.by, self.event):
            raise ValueError(
                f"{self.outcome!r} is the outcome, so it is confounded with itself as a covariate, block, subject, by "
                "or event. Name it once."
            )
        if self.event is not None and (self.group is not None or self.reference is not None):
            raise ValueError(
                f"With {option('event')}, the outcome is a survival time and has no levels: drop "
                f"{keyword('group')} and {keyword('reference')}."
            )
        if self.min_cells is not None:
            check_count("min_cells", self.min_cells)

    @classmethod
    def formula(
        cls,
        formula: str,
        *,
        test: str | Sequence[str],
        block: str | None = None,
        subject: str | None = None,
        weights: str | None = None,
        subject_correlation: float | None = None,
        sample: str | Sequence[str] | None = None,
        by: str | None = None,
        independent: bool = False,
        min_cells: int | None = None,
    ) -> "Design":
        """Ask about one term or contrast of a linear model, such as an interaction, adjusted for the rest of the model.

        Parameters
        ----------
        formula
            The right-hand side of the model, much as in R, such as ``"~ dose * time + batch"``. The syntax is
            formulaic's.
        test
            What to test: a term (``"dose:time"``), a coefficient (``"dose[T.high]"``) or a contrast of coefficients
            (``"dose[T.high] - dose[T.low]"``). A term with several coefficients has no direction. A list gives one
            table, with a column ``contrast``.
        block, subject, weights, subject_correlation, sample, by, independent, min_cells
            As in :class:`Design`.

        Returns
        -------
        The design.

        Examples
        --------
        Does the response to treatment depend on the genotype?

        >>> design = pygsa.Design.formula("~ genotype * treatment", test="genotype:treatment")
        """
        return cls(
            formula,
            test=test,
            block=block,
            subject=subject,
            weights=weights,
            subject_correlation=subject_correlation,
            sample=sample,
            by=by,
            independent=independent,
            min_cells=min_cells,
        )

    @property
    def sample_columns(self) -> tuple[str, ...]:
        """The columns that ``sample`` names."""
        return () if self.sample is None else (self.sample,) if isinstance(self.sample, str) else tuple(self.sample)

    @property
    def tests(self) -> tuple[str, ...]:
        """The terms or contrasts that ``test`` names."""
        return () if self.test is None else (self.test,) if isinstance(self.test, str) else tuple(self.test)

    @property
    def has_contrasts(self) -> bool:
        """Whether it lists comparisons. One that leaves ``group`` out does so once its levels are resolved."""
        return isinstance(self.group, tuple) or isinstance(self.test, tuple)

    def to_dict(self) -> dict[str, Any]:
        """The design in a form that a file can hold.

        Returns
        -------
        A dict of the fields that are set. ``Design(**fields)`` gives the design back.

        Examples
        --------
        >>> pygsa.Design("genotype", reference="WT").to_dict()
        {'outcome': 'genotype', 'reference': 'WT'}
        """
        values = {f.name: getattr(self, f.name) for f in fields(self) if getattr(self, f.name) != f.default}
        return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}

    def __repr__(self) -> str:
        keywords = [f"{name}={value!r}" for name, value in self.to_dict().items() if name != "outcome"]
        return f"Design{'' if self.test is None else '.formula'}({', '.join([repr(self.outcome), *keywords])})"
