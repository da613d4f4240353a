"""Run the benchmarks and write the manual's performance tables.

    python -m tests.benchmarks.table [RESULTS.json ...]

With files from ``pytest tests/benchmarks --benchmark-json``, it runs nothing, and the last timing of each counts.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
TABLES = HERE.parents[1] / "docs" / "tables"
RUNS = {
    "standard": [HERE],
    "small": [HERE / "test_core.py", HERE / "test_global.py", HERE / "test_preranked.py"],
    "large": [HERE / "test_core.py", "-k", "test_ora or test_pygsa or camera"],
}
WIDE = ("settings", "threads", "scaling", "process")


def run_all(folder):
    for job, arguments in RUNS.items():
        output = folder / f"{job}.json"
        command = [sys.executable, "-m", "pytest", *arguments, "--job", job, f"--benchmark-json={output}"]
        subprocess.run(command, check=True)
        yield output


def read(paths):
    """A row per timing, with its median seconds; and the machine of the last file."""
    runs = [json.loads(Path(path).read_text()) for path in paths]
    rows = [
        {"work": bench["group"], "seconds": bench["stats"]["median"]} | bench["extra_info"]
        for run in runs
        for bench in run["benchmarks"]
    ]
    return pd.DataFrame(rows).drop_duplicates(["work", "contender"], keep="last"), runs[-1]["machine_info"]


def markdown(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def number(value):
    return f"{value:,.0f}" if value >= 10 else f"{value:#.2g}"


def against_peers(timings):
    rows = []
    for work, race in timings.groupby("work", sort=True):
        ours, peers = race.loc[race["contender"] == "pygsa", "seconds"], race[race["contender"] != "pygsa"]
        if ours.empty:
            continue
        if peers.empty:
            rows.append([work, number(ours.item()), "", "", "", ""])
        for peer in peers.itertuples():
            ratio, goal = peer.seconds / ours.item(), ""
            if pd.notna(peer.at_least):
                goal = f"{peer.at_least:.2g}×" if peer.at_least < 10 else f"{peer.at_least:.0f}×"
                goal += "" if ratio >= peer.at_least else " **missed**"
            name = f"{peer.contender} ({peer.version})" if peer.version else peer.contender
            rows.append([work, number(ours.item()), name, number(peer.seconds), f"{number(ratio)}×", goal])
    return markdown(["Work", "pygsa, s", "Beside", "Its s", "Ratio", "Goal"], rows)


def on_our_own(timings, kind):
    own = timings[timings["work"].str.startswith(f"{kind}: ")]
    own = own.assign(work=own["work"].str.removeprefix(f"{kind}: "))
    seconds = own.pivot_table("seconds", "work", "contender", sort=False)
    if kind == "scaling":
        growth = seconds.drop(columns="base").div(seconds["base"], axis=0)
        seconds = growth.rename(columns=lambda size: f"10× {size.replace('set_count', 'sets')}")
    if kind == "threads":
        seconds = seconds.assign(ratio=seconds["1"] / seconds["2"]).rename(columns={"1": "1 thread", "2": "2 threads"})
    cells = seconds.map(number, na_action="ignore").fillna("")
    return markdown(
        ["", *cells.columns], [[f"`{work}`" if len(work) < 40 else work, *row] for work, row in cells.iterrows()]
    )


def main(paths):
    timings, machine = read(paths)
    wide = timings["work"].str.match(f"({'|'.join(WIDE)}): ")
    tables = {"peers": against_peers(timings[~wide])} | {kind: on_our_own(timings, kind) for kind in WIDE}
    cpu = machine["cpu"]
    tables["machine"] = (
        f"Measured on {cpu['count']} cores ({cpu['brand_raw']}) with Python {machine['python_version']}.\n"
    )
    for name, text in tables.items():
        (TABLES / f"speed-{name}.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:] or list(run_all(Path(scratch))))
