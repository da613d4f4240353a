"""Files that claim or unpack to more than any real one are refused before they fill the memory."""

import gzip
import json
import os
import subprocess
import sys
import zipfile

import h5py
import pytest

from pygsa.io import text as _text
from tests.io.saved import save

UNDER_A_CAP = """
import json, resource, sys
import openpyxl
from pygsa.io import read_expression, read_gene_map, read_gene_sets, read_ranking

used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (400 << 20),) * 2)
for reader, path in json.loads(sys.argv[1]):
    try:
        print("read", type(globals()[reader](path)))
    except ValueError as error:
        print(error)
"""


def bomb(unit):
    """Two gigabytes of one repeated piece."""
    return gzip.compress(unit * ((16 << 20) // len(unit))) * 128


@pytest.mark.skipif(sys.platform != "linux", reason="the cap on memory is Linux's")
def test_bombs_and_false_sizes_are_refused_under_a_memory_cap(tmp_path):
    line, rows = bomb(b"A"), bomb(b"A\t1\n")
    with zipfile.ZipFile(tmp_path / "x.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", b" " * (32 << 20))
    with h5py.File(tmp_path / "x.h5ad", "w") as file:
        file.create_dataset("X", (10**9, 1000), "f4", chunks=True)
        file.create_group("obs"), file.create_group("var")
    cases = [
        ("read_expression", save(tmp_path, "line.tsv.gz", line)),
        ("read_expression", save(tmp_path, "rows.tsv.gz", rows)),
        ("read_expression", save(tmp_path, "x.gct", "#1.2\n1000000000\t1000\nNAME\tDescription\ta\n")),
        ("read_expression", save(tmp_path, "x.res", "Description\tAccession\ta\n\n1000000000\n")),
        ("read_expression", save(tmp_path, "wide.csv", "a," * 3_000_000)),
        ("read_expression", tmp_path / "x.xlsx"),
        ("read_expression", tmp_path / "x.h5ad"),
        ("read_gene_sets", save(tmp_path, "x.gmt.gz", rows)),
        ("read_gene_sets", save(tmp_path, "x.json.gz", line)),
        ("read_gene_sets", save(tmp_path, "deep.json", "[" * 200_000)),
        ("read_ranking", save(tmp_path, "x.rnk.gz", rows)),
        ("read_ranking", save(tmp_path, "late.rnk.gz", gzip.compress(b"A\t1\n") + rows)),
        ("read_gene_map", save(tmp_path, "x.chip.gz", rows)),
    ]
    command = [sys.executable, "-c", UNDER_A_CAP, json.dumps(cases, default=str)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert done.returncode == 0, done.stderr
    assert ["the limit" in message for message in done.stdout.splitlines()] == [True] * len(cases), done.stdout


def test_a_bomb_that_starts_late_is_refused_as_it_unpacks(tmp_path, monkeypatch):
    path = save(tmp_path, "x.gz", gzip.compress(b"gene\n") + bomb(b"A"))
    monkeypatch.setattr(_text, "_TRIAL", 0)
    with pytest.raises(ValueError, match="500 times its size"), _text.open_bytes(path) as stream:
        for _ in range(400):
            stream.read(1 << 20)


def test_the_size_and_line_limits(tmp_path, monkeypatch):
    path = save(tmp_path, "x.txt", "A" * (2 << 20))
    with pytest.raises(ValueError, match="limit of 1 MiB"), _text.open_text(path, most_bytes=1 << 20) as text:
        text.read()
    monkeypatch.setattr(_text, "LONGEST_LINE", 1 << 20)
    with pytest.raises(ValueError, match="a line past the limit"), _text.open_text(path) as text:
        text.readline()


def test_a_gzipped_file_cut_anywhere_is_an_error(tmp_path):
    packed = gzip.compress(b"gene\tscore\n" + b"".join(b"G%d\t%d\n" % (i, i) for i in range(20)))
    for end in range(2, len(packed)):
        with (
            pytest.raises(ValueError, match="truncated"),
            _text.open_text(save(tmp_path, "x.gz", packed[:end])) as text,
        ):
            text.read()
