"""Reading a table of 60,000 genes and 1,000 samples, beside pandas."""

import numpy as np
import pandas as pd
import pytest

from pygsa import io

GENES, SAMPLES = 60_000, 1000


@pytest.fixture(scope="module", params=["counts", "decimals"])
def table(request, tmp_path_factory):
    rng, shape = np.random.default_rng(0), (500, SAMPLES)
    values = rng.negative_binomial(1, 0.02, shape) if request.param == "counts" else rng.normal(7, 2, shape).round(4)
    # Formatting is slower than reading, and no reader gains from rows that recur.
    rows = pd.DataFrame(values).to_csv(sep="\t", header=False, index=False).splitlines()
    path = tmp_path_factory.mktemp("reading") / f"{request.param}.tsv"
    with path.open("w") as file:
        file.write("\t".join(["gene", *(f"s{i}" for i in range(SAMPLES))]) + "\n")
        file.writelines(f"g{i}\t{rows[i % len(rows)]}\n" for i in range(GENES))
    yield path
    path.unlink()


def test_pygsa(race, table):
    adata = race(f"read a table of {table.stem}", "pygsa", lambda: io.read_expression(table), rounds=2)
    assert adata.shape == (SAMPLES, GENES)


def test_pandas(race, table):
    def read():
        return pd.read_csv(table, sep="\t", index_col=0)

    frame = race(f"read a table of {table.stem}", "pandas", read, at_least=1 / 1.5, rounds=2, version=pd.__version__)
    assert frame.shape == (GENES, SAMPLES)
