"""CLS files, which give each sample's class or value by position."""

import re

import pandas as pd

from pygsa._messages import examples
from pygsa.io._numbers import to_number
from pygsa.io._table import MOST_TABLE_BYTES
from pygsa.io.text import FilePath, open_text
from pygsa.record import mention


def read_cls(path: FilePath) -> pd.DataFrame:
    r"""Read the class of each sample from a CLS file, the format of the Broad Institute's GSEA.

    To attach the classes to the expression data, give the file to :func:`read_expression` as ``obs`` instead.

    Parameters
    ----------
    path
        The CLS file.

    Returns
    -------
    A table with a row for each sample, in the order of the expression file's columns. A categorical file gives the
    column ``class``. A ``#numeric`` file gives a column for each profile, which is also called ``class`` if there is
    only one.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("groups.cls").write_text("4 2 1\n# WT KO\n0 0 1 1\n")
    >>> pygsa.io.read_cls("groups.cls")["class"].tolist()
    ['WT', 'WT', 'KO', 'KO']
    """
    with open_text(path, most_bytes=MOST_TABLE_BYTES >> 4) as text:
        lines = [line for raw in text if (line := raw.replace('"', "").strip())]
    if lines and lines[0].replace(" ", "").lower() in ("#numeric", "#continuous"):
        return _profiles(path, lines[1:])
    if len(lines) < 3 or not re.fullmatch(r"\d{1,9}\s+\d{1,9}(\s+\d+)?", lines[0]) or not lines[1].startswith("#"):
        raise ValueError(
            f"{path} is not a complete CLS file. It needs three lines: the numbers of samples and classes and a 1; "
            "# and the class names; and a label for each sample."
        )
    n_samples, n_classes = map(int, lines[0].split()[:2])
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    if len(names) != n_classes and "\t" in lines[1]:
        names = [name.strip() for name in lines[1][1:].split("\t") if name.strip()]
        labels = [label.strip() for label in "\t".join(lines[2:]).split("\t")] if "\t" in lines[2] else labels
    if len(labels) != n_samples or not len(names) == len(set(names)) == n_classes:
        raise ValueError(
            f"{path} states {n_samples} samples in {n_classes} classes, and has {len(labels)} labels and "
            f"{len(set(names))} class names. Correct its first line, or check that the file is complete."
        )
    meaning = _meanings(path, list(dict.fromkeys(labels)), names)
    if any(label != name for label, name in meaning.items()):
        mention("class_labels", f"{path}: " + ", ".join(f"{label} is {name}" for label, name in meaning.items()) + ".")
    return pd.DataFrame({"class": pd.Categorical([meaning[label] for label in labels], categories=names)})


def _meanings(path: FilePath, labels: list[str], names: list[str]) -> dict[str, str]:
    """The class name for each label. ``labels`` are in order of first appearance."""
    if set(labels) <= set(names):
        return {label: label for label in labels}
    if len(labels) != len(names):
        raise ValueError(f"{path} names the classes {examples(names)}, but its labels are {examples(labels)}.")
    for same in (str.__eq__, str.startswith, lambda name, label: label.startswith(name)):
        found = {label: [name for name in names if same(name.lower(), label.lower())] for label in labels}
        if sorted(map(tuple, found.values())) == sorted((name,) for name in names):
            return {label: name for label, (name,) in found.items()}
    in_order = dict(zip(labels, names, strict=True))
    # GSEA gives the first name to the first label that appears, and GenePattern gives it to 0. A wrong choice would
    # turn every result around.
    out_of_order = all(label.isdecimal() for label in labels) and labels != sorted(labels, key=lambda x: (len(x), x))
    if out_of_order or any(label in names and label != name for label, name in in_order.items()):
        raise ValueError(
            f"{path} is ambiguous: its labels first appear in the order {examples(labels)}, so {names[0]!r} could be "
            f"{labels[0]!r}, the first to appear, or {min(labels)!r}, and programs differ. Write the class names "
            f"({examples(names)}) in place of the labels."
        )
    return in_order


def _profiles(path: FilePath, lines: list[str]) -> pd.DataFrame:
    profiles: dict[str, list[float | None]] = {}
    for line in lines:
        if line.startswith("#"):
            if (name := line[1:].strip()) in profiles:
                raise ValueError(f"{path} has two profiles called {name!r}. Rename one.")
            values = profiles[name] = []
        elif not profiles:
            raise ValueError(f"{path}: a line with # and the profile's name must come before its values.")
        else:
            values += [to_number(cell, ".") for cell in line.split()]
            if None in values:
                raise ValueError(f"{path}: the profile {name!r} must hold numbers like 1.5, separated by spaces.")
    if len(lengths := {len(values) for values in profiles.values()}) != 1 or 0 in lengths:
        raise ValueError(f"{path} needs profiles with a value for each sample. The file may be truncated.")
    frame = pd.DataFrame(profiles, dtype=float)
    return frame.assign(**{"class": frame.iloc[:, 0]}) if len(profiles) == 1 else frame
