"""python -m validation.few_replicates FOLDER [--parts finds level spread power] [--rounds N] [--write]

FOLDER holds the files that ``studies.py`` names. The finds need R, with limma, DESeq2 and fgsea.
--write replaces the tables and the figure of docs/moderated-test.md.
"""

import argparse
import logging
from pathlib import Path

from validation.few_replicates import finds, level, studies

DOCS = Path(__file__).parents[2] / "docs"
PARTS = ("finds", "level", "spread", "power")


def markdown(table):
    cells = table.map(lambda value: value if isinstance(value, str) else f"{value:.1f}").reset_index()
    rows = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--rounds", type=int, default=1000)
    parser.add_argument("--write", action="store_true")
    asked = parser.parse_args()
    logging.getLogger("pygsa").setLevel(logging.ERROR)
    yeast, leukaemia = studies.yeast(asked.folder), studies.leukaemia(asked.folder)
    for part in asked.parts:
        if part == "finds":
            curves = finds.curves(yeast, asked.rounds)
            table = finds.at_five_percent(curves)
            if asked.write:
                finds.figure(curves).savefig(DOCS / "images" / "few-replicates.png", dpi=130)
        elif part == "level":
            others = {
                "Mice": studies.mice(asked.folder),
                "Leukaemia": leukaemia,
                "Donors": studies.donors(asked.folder),
            }
            table = level.table({"Yeast": yeast} | others, asked.rounds // 4)
        elif part == "spread":
            table = level.spread_table(yeast, asked.rounds // 10)
        else:
            table = finds.power_table(yeast, leukaemia, asked.rounds // 100)
        print(markdown(table), flush=True)
        if asked.write:
            (DOCS / "tables" / f"few-replicates-{part}.md").write_text(markdown(table), encoding="utf-8")


if __name__ == "__main__":
    main()
