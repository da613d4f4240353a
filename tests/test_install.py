"""pygsa in the places where people run it."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pandas as pd
import pytest

from pygsa import tl
from tests import simulate

RUN = partial(tl.gsea, simulate.study(), simulate.sets(), simulate.GROUPS, max_permutations=1000, n_jobs=2)


def python(code, **environment):
    done = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.parametrize("start", [way for way in ("fork", "spawn") if way in multiprocessing.get_all_start_methods()])
def test_a_worker_process_gives_the_same_table(start):
    expected = RUN()
    with multiprocessing.get_context(start).Pool(1) as pool:
        pd.testing.assert_frame_equal(pool.apply_async(RUN).get(300), expected)


def test_several_threads_give_the_same_table():
    with ThreadPoolExecutor(4) as pool:
        tables = [pool.submit(RUN) for _ in range(4)]
    for table in tables:
        pd.testing.assert_frame_equal(table.result(), RUN(), check_exact=True)


def test_kernels_compile_where_no_cache_can_be_written():
    # Permissions do not stop root, so the write itself is refused, as a read-only file system would.
    code = """
import tempfile
from pygsa import Design, datasets, tl
def refuse(*args, **kwargs): raise PermissionError
import numba
tempfile.TemporaryFile = refuse
table = tl.camera(datasets.golub(), datasets.go("CC"), Design("subtype", reference="ALL"))
from pygsa.stats.set_sums import _add_rows
print(len(table) > 0, _add_rows.stats.cache_path)
"""
    assert python(code) == "True None"


def test_importing_loads_nothing_heavy():
    code = "import sys, pygsa; pygsa.Design; pygsa.tl.ora; print([m for m in {} if m in sys.modules])"
    assert python(code.format(["numba", "matplotlib", "sklearn", "rpy2", "formulaic"])) == "[]"
