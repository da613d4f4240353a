import shutil

import pandas as pd
import pytest

pytest.importorskip("pytest_benchmark")

from tests.benchmarks import table


def test_some_timings_change_only_their_own_cells(tmp_path, monkeypatch):
    monkeypatch.setattr(table.cpuinfo, "get_cpu_info", lambda: {"count": 2, "brand_raw": "a processor"})
    folder = shutil.copytree(table.TABLES, tmp_path / "tables")

    def read(name, keys):
        return table.parse((folder / f"speed-{name}.md").read_text(encoding="utf-8"), keys)

    def write(*rows):
        timings = pd.DataFrame(rows, columns=["work", "contender", "seconds", "at_least"])
        table.write(timings.assign(job="standard", version=""), folder, whole=False)

    before, row = read("peers", 2), (table.DEFAULT_RACES[1][1], "GSA::GSA")
    peer = ("GSA, 1,000 permutations", "GSA::GSA", 100, 400)
    write(("defaults: gsa", "pygsa", 2, None), peer, ("quick", "pygsa", 0.04, None), ("quick", "R", 0.01, 2))
    after, added = read("peers", 2), [row, ("quick", "R")]
    assert list(after.loc[added, "standard"]) == ["**50×**", "0.25×"]
    pd.testing.assert_frame_equal(after.drop(added), before[~before.index.isin(added)])
    assert read("defaults", 1).loc["gsa", "standard"] == "2.0&nbsp;s"
    assert (row[0], "standard") in read("missed", 2).index and ("quick", "standard") not in read("missed", 2).index
    write(("defaults: gsa", "pygsa", 1, None), peer)
    assert (row[0], "standard") not in read("missed", 2).index
