"""Check gsea against the result tables that came with Subramanian et al. (2005).

    python -m validation.published FOLDER C2.gmt

FOLDER holds P53.gct.gz, P53.cls and the P53_C2.SUMMARY.RESULTS.REPORT files of GSEA-P-R. C2.gmt is the 2005 release.
"""

import sys
from pathlib import Path

import pandas as pd

import pygsa


def differences(folder, gene_sets):
    """For each published set, our size and enrichment score less the published ones. A missing set gives NaN."""
    adata = pygsa.io.read_expression(folder / "P53.gct.gz", obs=folder / "P53.cls")
    # The paper tested the intensities without taking logs.
    design = pygsa.Design("class", reference="WT")
    ours = pygsa.tl.gsea(adata, gene_sets, design, statistic="signal_to_noise", normalize=False)
    published = pd.concat(pd.read_csv(path, sep="\t", index_col="GS") for path in folder.glob("P53_C2.SUMMARY*"))
    ours = ours.set_index("gene_set").reindex(published.index)
    return pd.DataFrame({"size": ours["size"] - published["SIZE"], "ES": ours["statistic"] - published["ES"]})


if __name__ == "__main__":
    gaps = differences(*map(Path, sys.argv[1:])).abs()
    agree = (gaps["size"] == 0) & (gaps["ES"] <= 1e-4)
    print(f"{agree.sum()} of {len(gaps)} sets agree in size and ES; ES differs by at most {gaps['ES'].max():.1e}.")
    sys.exit(not agree.all())
