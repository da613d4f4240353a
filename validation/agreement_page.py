"""Write docs/agreement.md from every case and its recording: ``python -m validation.agreement_page``. It needs no R."""

import logging
from collections import defaultdict

import numpy as np
import pandas as pd

from pygsa.r._quantity import AGREES, OWN_R, R_FAULT
from pygsa.r._validate import adapter
from validation.case import HERE, all_cases
from validation.recording import Replayer

PAGE = HERE.parent / "docs" / "agreement.md"
INTRODUCTION = """\
# Agreement with R

`python -m validation.agreement_page` writes this page from the {count} cases in `validation/cases` and R's recorded
answers. `pytest validation` runs the same cases live. To check your own data, see [Coming from R](from-r.md).

## Who the referee is

Agreeing with a published R package shows that pygsa computes what the field's own software does. Where no package has
a method, or a package is wrong or lacks an option, the referee is **our own R**, written for pygsa from the definition.
That finds slips in the code, but not a misreading of the method. A case is counted by who judged its p-values or, for a
tool without any, its results.

| Method | Published package | Both | Our own R |
|---|--:|--:|--:|
{counts}

## How to read the tables

For each quantity, the tables give the value that came closest to its tolerance: its difference from R, and that
tolerance. A tolerance of 0 means that the values must be equal. Where the two sides draw their own random numbers, the
tolerance is a bound on Monte Carlo error. A value at a known fault of R is counted apart, and only if a second check
confirms it. "Other columns" is the referee of a column that follows from checked ones, as `padj` does from `pval`.
"""


def kind_of_referee(result):
    return 2 if result.referees == (OWN_R,) else int(OWN_R in result.referees)


def count_rows(results):
    counts = {name: np.bincount(list(map(kind_of_referee, results[name])), minlength=3) for name in sorted(results)}
    rows = counts | {"**All**": sum(counts.values())}
    return "\n".join(f"| {name} | {' | '.join(str(count or '') for count in row)} |" for name, row in rows.items())


def section(method, results):
    module, table = adapter(method), pd.concat([result.table for result in results], ignore_index=True)
    versions = sorted({f"{name} {version}" for result in results for name, version in result.versions.items()})
    used = ", ".join(version for version in versions if not version.startswith("pygsa"))
    lines = [
        f"## {method}\n",
        f"{len(results)} cases against {module.REFERENCE} ({used}).\n",
        "| Quantity | Referee | Agree | Worst difference | Its tolerance | R's value there | Known R faults |",
        "|---|---|--:|--:|--:|--:|--:|",
    ]
    for (quantity, referee), rows in table.groupby(["quantity", "referee"], sort=False):
        agreed, faults = rows[rows["verdict"] == AGREES], (rows["verdict"] == R_FAULT).sum()
        worst = ["", "", ""]
        if len(agreed):
            row = agreed.loc[(agreed["difference"].abs() / agreed["tolerance"].clip(lower=1e-300)).idxmax()]
            worst = [
                f"{abs(row['difference']):.1g}",
                f"{row['tolerance']:.1g}",
                f"{row['r']:.2g}" * bool(row["difference"]),
            ]
        lines.append(f"| {quantity} | {referee} | {len(agreed):,} | {' | '.join(worst)} | {faults or ''} |")
    if module.DIFFERENCES:
        lines += ["\nDeliberate differences:\n", *(f"- {difference}" for difference in module.DIFFERENCES)]
    return "\n".join(lines) + "\n"


def main():
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    cases, results = all_cases(), defaultdict(list)
    for key, case in cases.items():
        if not (result := case.run(Replayer(key))).passed:
            raise SystemExit(f"The page was not written, because of {key}.\n{result}")
        results[case.method].append(result)
    sections = [section(method, results[method]) for method in sorted(results)]
    PAGE.write_text(
        "\n".join([INTRODUCTION.format(count=len(cases), counts=count_rows(results)), *sections]), encoding="utf-8"
    )


if __name__ == "__main__":
    main()
