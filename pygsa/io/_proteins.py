"""Tables of protein intensities, as MaxQuant, DIA-NN, FragPipe and Spectronaut write them."""

from collections.abc import Sequence

import numpy as np
from anndata import AnnData

from pygsa.io.columns import INTENSITIES, PROTEIN_FLAGS, plain_name
from pygsa.io.text import FilePath
from pygsa.record import mention

_NOT_OF_THE_SAMPLE = r"(?:REV__|rev_|CON__|Cont_|contam_|cRAP-)"
# No instrument's intensities all stay below this, and their logarithms never reach it.
_LEAST_TOP_INTENSITY = 1000


def intensity_columns(names: Sequence[str]) -> list[int]:
    """The columns of the best kind of intensity that the table has for each sample, if it names any."""
    plain = list(map(plain_name, names))
    for kind in INTENSITIES:
        # The kind's name alone is the sum over the samples.
        if found := [
            i for i, name in enumerate(plain) if name != kind and kind in (name[: len(kind)], name[-len(kind) :])
        ]:
            return found
    return []


def as_intensities(adata: AnnData, measured: Sequence[str], path: FilePath) -> AnnData:
    """Without decoys and contaminants, and with 0 as the missing value that it stands for."""
    flags = [name for name in adata.var if plain_name(name) in PROTEIN_FLAGS]
    unwanted = adata.var_names.str.match(_NOT_OF_THE_SAMPLE) | adata.var[flags].isin(["+"]).any(axis=1).to_numpy()
    adata.var = adata.var.drop(columns=flags)
    if unwanted.any():
        text = f"{path}: left out {unwanted.sum():,} decoys, contaminants and proteins identified only by a site."
        mention("decoys", text, count=int(unwanted.sum()))
        adata = adata[:, ~unwanted].copy()
    values = adata.X
    are_counts = any(
        plain_name(name).startswith("msmscount") or "spectralcount" in plain_name(name) for name in measured
    )
    if not are_counts and (values > _LEAST_TOP_INTENSITY).any() and not (values < 0).any():
        adata.uns["pygsa_matrix"] = {"holds": "intensities"}
        if zeros := int((values == 0).sum()):
            mention("zero_intensities", f"{path}: {zeros:,} intensities of 0 are read as missing.", count=zeros)
            values[values == 0] = np.nan
    return adata
