"""Small seeded data sets that many tests share."""

import numpy as np
import pandas as pd
from anndata import AnnData

from pygsa import Design
from pygsa.analysis.options import Shared
from pygsa.analysis.run import begin

GROUPS = Design("group", reference="control")


def gene_names(count):
    return [f"g{i}" for i in range(count)]


def study(n=24, genes=300, shift=1.5, seed=0):
    """Log expression in which g0-g19 rise in the treated group and g20-g39 fall, with a column for every design."""
    rng = np.random.default_rng(seed)
    treated = np.arange(n) % 2
    obs = pd.DataFrame(
        {
            "group": np.where(treated, "treated", "control"),
            "stage": np.array(["early", "middle", "late"])[np.arange(n) % 3],
            "dose": treated + rng.normal(scale=0.5, size=n),
            "age": rng.normal(50, 10, n),
            "sex": np.array(["F", "F", "M", "M"])[np.arange(n) % 4],
            "pair": [f"p{i // 2}" for i in range(n)],
            "days": rng.exponential(np.exp(-2 * treated)),
            "relapse": (rng.random(n) < 0.8).astype(int),
        },
        index=[f"s{i}" for i in range(n)],
    )
    x = rng.normal(size=(n, genes)) * rng.uniform(0.6, 1.4, genes) + rng.normal(7, 1, genes)
    x[:, :20] += shift * treated[:, None]
    x[:, 20:40] -= shift * treated[:, None]
    return AnnData(x, obs=obs, var=pd.DataFrame(index=gene_names(genes)))


def counts(n=12, genes=400, seed=0):
    """Negative binomial counts with the same planted genes, uneven library sizes and 30 silent genes at the end."""
    adata = study(n, genes, seed=seed)
    rng = np.random.default_rng(seed)
    means = 2 ** (0.5 * adata.X + rng.normal(3, 1, genes)) * rng.uniform(0.5, 2, (n, 1))
    means[:, -30:] = 0.05
    adata.X = rng.negative_binomial(20, 20 / (20 + means))
    return adata


def visits(subjects=10, genes=300, shift=2.0, dropped=3, spread=1.0, seed=0):
    """Three visits of each patient, with the planted genes changed in arm "b". Some patients miss the last one.

    Half of a typical gene's variance lies between patients, and ``spread`` says how much genes differ in that.
    """
    rng = np.random.default_rng(seed)
    patient, visit = np.divmod(np.arange(3 * subjects), 3)
    obs = pd.DataFrame({"patient": [f"p{i}" for i in patient], "arm": np.where(patient % 2, "b", "a"), "visit": visit})
    levels = rng.normal(size=(subjects, genes)) * np.exp(spread * rng.normal(0, 0.7, genes))
    x = 7 + (levels[patient] + rng.normal(size=(len(obs), genes))) * rng.uniform(0.4, 1, genes)
    x[:, :40] += np.outer(patient % 2, np.repeat([shift, -shift], 20))
    seen = (visit < 2) | (patient >= dropped)
    return AnnData(x[seen], obs=obs[seen].rename(index="s{}".format), var=pd.DataFrame(index=gene_names(genes)))


def with_weights(adata=None, seed=0):
    """The study with a column "precision" and a layer "weights"."""
    adata, rng = study() if adata is None else adata, np.random.default_rng(seed + 100)
    adata.obs["precision"], adata.layers["weights"] = rng.uniform(0.4, 2, adata.n_obs), rng.uniform(0.4, 2, adata.shape)
    return adata


def with_gaps(adata=None, seed=0):
    """The study with a fifth of its values missing."""
    adata = study() if adata is None else adata
    adata.X[np.random.default_rng(seed + 200).random(adata.shape) < 0.2] = np.nan
    return adata


def sets(genes=300, random=12, seed=0):
    """The planted sets "up", "down" and "both", and random sets of unchanged genes."""
    rng = np.random.default_rng(seed)
    names = gene_names(genes)
    planted = {"up": names[:20], "down": names[20:40], "both": names[10:30]}
    return planted | {
        f"random{i}": list(rng.choice(names[40:], rng.integers(15, 50), replace=False)) for i in range(random)
    }


def signed_sets(genes=300, seed=0):
    """Weighted sets: "active" follows the planted changes, "repressed" opposes them, and the rest have random signs."""
    rng = np.random.default_rng(seed)
    active = dict(zip(gene_names(35), np.repeat([1, -1], [20, 15]) * rng.uniform(0.2, 3, 35), strict=True))
    others = {name: dict(zip(own, rng.normal(0.5, 1, len(own)), strict=True)) for name, own in sets(genes).items()}
    return others | {"active": active, "repressed": {gene: -weight for gene, weight in active.items()}}


def one_study(adata, design=GROUPS):
    """The samples as a test sees them."""
    return begin(adata, None, design, Shared()).only_study()
