"""A fitted PLS model, and its predictions for new samples."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa._messages import examples, option
from pygsa.analysis.multivariate.blocks import Block, Data, as_adata, check_finite, is_mudata, text_index
from pygsa.analysis.multivariate.fits import PairedComponents, by_component
from pygsa.matrix.access import dense_rows, get_matrix
from pygsa.matrix.contents import recognize
from pygsa.matrix.logs import as_counts_if_possible
from pygsa.sets.identifiers import gene_names
from pygsa.stats.arrays import Floats, Ints
from pygsa.stats.per_gene import normalization
from pygsa.stats.per_gene.linear_values import logged_like


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class PLSFit(PairedComponents):
    """A model that predicts one block of variables from another, as :func:`pls` returns it.

    It has all that :class:`PairedComponents` have. ``performance`` says how well it predicts held-out samples, ``vip``
    how important each gene is, and :meth:`predict` applies it to new samples.
    """

    #: A row per gene: its importance in projection with 1, 2, … components. Above 1 is above average.
    vip: pd.DataFrame
    #: A row per gene: what turns standardised values into scores.
    rotation: pd.DataFrame
    #: A row per response: its regression on the scores, in its own units.
    slopes: pd.DataFrame
    #: The ``mean`` and ``unit`` of each variable in the training samples.
    scaling: pd.DataFrame
    other_scaling: pd.DataFrame
    #: The share of folds in which each component used the variable. For sparse fits.
    stability: pd.DataFrame | None = None
    other_stability: pd.DataFrame | None = None
    #: Each sample's ``observed`` and ``predicted`` value while its ``fold`` was held out: a row per sample for classes,
    #: and a row per sample and ``response`` otherwise.
    held_out: pd.DataFrame | None = None
    #: For a model of counts or linear values: the sample against which new ones are normalised.
    count_reference: pd.DataFrame | None = None

    @property
    def performance(self) -> pd.Series:
        """The held-out ``q2`` of the whole procedure, and for classes ``error_rate`` and ``balanced_error_rate``."""
        if self.held_out is None:
            raise ValueError(f"The model was not cross-validated. Fit it with {option('folds', 10)}.")
        return pd.Series(self.params["performance"], dtype=float)

    @property
    def coefficients(self) -> pd.DataFrame:
        """Genes × responses: the change in the prediction per unit of each gene."""
        return self.rotation.div(self.scaling["unit"], axis=0) @ self.slopes.T

    def transform(self, data: Data, *, layer: str | None = None) -> pd.DataFrame:
        """Place new samples on the model's components.

        Parameters
        ----------
        data
            The new samples, as an AnnData, a MuData or a table of samples × genes. Genes are matched by name.
        layer
            The layer to read. By default, the one that the model was fitted to.

        Returns
        -------
        The scores, with a row for each sample and a column for each component.

        Examples
        --------
        >>> adata = pygsa.datasets.golub()
        >>> fit = pygsa.tl.pls(adata[::2], "subtype", folds=None)
        >>> fit.transform(adata[1::2]).shape
        (19, 2)
        """
        adata = as_adata(data, self.params["modality"] if is_mudata(data) else None)
        frame = isinstance(data, pd.DataFrame)
        layer = layer or (None if frame else self.params["layer"])
        values, genes = dense_rows(get_matrix(adata, layer), np.arange(adata.n_obs)), self.scaling.index
        columns = _find(genes, gene_names(adata.var, None if frame else self.params["gene_symbols"]))
        block = Block(values[:, columns], text_index(adata.obs_names), genes, columns)
        check_finite(block)
        x = block.values if self.count_reference is None else self._logs(adata, layer, values, columns)
        standardized = (x - self.scaling["mean"].to_numpy()) / self.scaling["unit"].to_numpy()
        return by_component(standardized @ self.rotation.to_numpy(), block.samples)

    def predict(self, data: Data, *, layer: str | None = None, classes: bool = True) -> pd.DataFrame | pd.Series:
        """Predict the class, or the second block's values, of new samples.

        Parameters
        ----------
        data
            The new samples, as an AnnData, a MuData or a table of samples × genes. Genes are matched by name.
        layer
            The layer to read. By default, the one that the model was fitted to.
        classes
            For PLS-DA, ``False`` gives a score for each class, in place of the class that scores highest.

        Returns
        -------
        A table of samples × predicted variables or, for PLS-DA, a Series of classes.

        Examples
        --------
        Fit the model to half of the samples, and try it on the others:

        >>> import pandas as pd
        >>> adata = pygsa.datasets.golub()
        >>> fit = pygsa.tl.pls(adata[::2], "subtype", folds=None)
        >>> pd.crosstab(fit.predict(adata[1::2]), adata[1::2].obs["subtype"])
        subtype    ALL  AML
        predicted
        ALL         12    0
        AML          1    6
        """
        predicted = self.transform(data, layer=layer) @ self.slopes.T + self.other_scaling["mean"]
        if not (classes and self.params["discriminant"]):
            return predicted
        winners = pd.Categorical.from_codes(predicted.to_numpy().argmax(axis=1), predicted.columns)
        return pd.Series(winners, predicted.index, name="predicted")

    def _logs(self, adata: AnnData, layer: str | None, values: Floats, columns: Ints) -> Floats:
        """Each sample is normalised alone, so its prediction does not depend on those that come with it."""
        assert self.count_reference is not None
        held = recognize(adata, layer, self.params["normalize"])
        used = _find(self.count_reference.index, adata.var_names)
        if "prior" in self.count_reference:
            mean_logs, prior = self.count_reference["mean_log"].to_numpy(), self.count_reference["prior"].iloc[0]
            if held.kind not in ("counts", "linear", "intensities") or not (prior or (values[:, columns] > 0).all()):
                raise ValueError("The model was fitted to values on a linear scale, so new samples must hold them too.")
            return logged_like(values[:, used], mean_logs, prior)[:, pd.Index(used).get_indexer(columns)]
        values, held = as_counts_if_possible(values, held)
        counts = values[:, used]
        if not (held.kind == "counts" and (counts >= 0).all() and counts.any(axis=1).all()):
            raise ValueError("The model was fitted to counts, so every new sample must hold counts too.")
        typical, factor, mean_library = self.count_reference.to_numpy().T
        factors = factor[0] * np.array([normalization.tmm_factor(sample, typical) for sample in counts])
        return normalization.log_cpm(values[:, columns], counts.sum(axis=1) * factors, mean_library=mean_library[0])


def _find(wanted: pd.Index, present: pd.Index) -> Ints:
    once = np.flatnonzero(~present.duplicated(keep=False))
    if (missing := (found := present[once].get_indexer(wanted)) < 0).any():
        raise ValueError(
            f"The new samples lack {missing.sum():,} of the model's {len(wanted):,} genes, or have them twice: "
            f"{examples(wanted[missing])}. Fit the model on the genes that both data sets have."
        )
    return once[found]
