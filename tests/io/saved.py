"""Writing a table as spreadsheets, Windows and R would."""

import csv
import gzip
import io
import re

from openpyxl import Workbook


def save(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def text(rows, separator="\t", end="\n", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=end, **options).writerows(rows)
    return out.getvalue()


def workbook(rows, *, margin=0, **other_sheets):
    book = Workbook()
    for row in rows:
        book.active.append([None] * margin + row)
    for name, other in other_sheets.items():
        sheet = book.create_sheet(name, 0)
        for row in other:
            sheet.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def _decimal_commas(rows):
    return [[str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in rows]


def _title(rows):
    return [["Results of the study"] + [""] * (len(rows[0]) - 1), [], *rows]


#: For each way of saving a table with a header: the file's extension, and its content from the rows.
FORMS = {
    "clean": (".tsv", text),
    "csv": (".csv", lambda rows: text(rows, ",")),
    "gzipped": (".tsv.gz", lambda rows: gzip.compress(text(rows).encode())),
    "misnamed": (".csv", text),
    "byte order mark and CRLF": (".csv", lambda rows: "\ufeff" + text(rows, ",", "\r\n")),
    "carriage returns": (".txt", lambda rows: text(rows, end="\r")),
    "no last newline": (".tsv", lambda rows: text(rows)[:-1]),
    "semicolons": (".csv", lambda rows: text(rows, ";")),
    "semicolons and decimal commas": (".csv", lambda rows: text(_decimal_commas(rows), ";")),
    "tabs and decimal commas": (".txt", lambda rows: text(_decimal_commas(rows))),
    "quoted decimal commas": (".csv", lambda rows: text(_decimal_commas(rows), ",")),
    "quoted text": (".csv", lambda rows: text(rows, ",", quoting=csv.QUOTE_NONNUMERIC)),
    "everything quoted": (".csv", lambda rows: text(rows, ",", quoting=csv.QUOTE_ALL)),
    "write.table": (".txt", lambda rows: text(rows, " ", quoting=csv.QUOTE_NONNUMERIC)),
    "row numbers": (".csv", lambda rows: text([[i or "", *row] for i, row in enumerate(rows)], ",")),
    "title": (".csv", lambda rows: text(_title(rows), ",")),
    "bare title": (".tsv", lambda rows: "Results, final\n" + text(rows)),
    "separator hint": (".csv", lambda rows: "sep=;\n" + text(rows, ";")),
    "comments": (".tsv", lambda rows: f"# made by a script\n{text(rows[:2])}# a note\n{text(rows[2:])}"),
    "blank rows": (".csv", lambda rows: text([[], *rows[:2], [""] * len(rows[0]), *rows[2:], [], []], ",")),
    "padded": (".tsv", lambda rows: text([[f" {cell}\xa0 " for cell in row] for row in rows])),
    "space after commas": (".csv", lambda rows: re.sub(",(?! )", ", ", text(rows, ","))),
    "trailing separators": (".tsv", lambda rows: text([[*row, "", ""] for row in rows])),
    "workbook": (".xlsx", workbook),
    "workbook with a margin": (".xlsx", lambda rows: workbook([[], *rows], margin=2)),
    "workbook with notes": (".xlsx", lambda rows: workbook(_title(rows), notes=[["Read me"], ["See the paper"]])),
}


def saved_as(form, folder, rows, stem="table"):
    suffix, content = FORMS[form]
    return save(folder, stem + suffix, content(rows))
