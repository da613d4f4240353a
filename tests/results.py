"""Result tables written by hand, for the tools, plots and report that explain one."""

import pandas as pd

#: Text that would be markup, script, a formula or a template if it were ever taken for more than text.
AWKWARD = (
    "</script><script>document.title = 'ran'</script>",
    "<img src=x onerror=\"document.title = 'ran'\">",
    r"$\notacommand$ & 'co' {{ 1 + 1 }}",
    "_β-catenin <!-- ]]>",
)


def table(genes, **columns):
    """A row for each name in ``genes``, with those driving genes. Each is significant, and weaker than the last."""
    count = len(genes)
    pvals = [1e-3 * (i + 1) / count for i in range(count)]
    defaults = {
        "gene_set": list(genes),
        "description": "",
        "size": 20,
        "statistic": 0.5,
        "effect": 2.0,
        "direction": "up",
        "pval": pvals,
        "padj": [10 * p for p in pvals],
        "genes": [";".join(members) for members in genes.values()],
        "method": "gsea",
        "hypothesis": "competitive",
        "unit": "samples",
        "note": "",
    }
    return pd.DataFrame(defaults | columns)


def by_level(**tables):
    """Tables stacked as ``Design(by="cell")`` would give them."""
    return pd.concat(tables, names=["cell"]).reset_index(level=0).reset_index(drop=True)
