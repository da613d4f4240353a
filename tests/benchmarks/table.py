"""Run the benchmarks and write the manual's performance tables.

    python -m tests.benchmarks.table [--jobs JOB ...] [-k EXPRESSION] [--timings FILE] [--no-run]

Each timing is added to a file as soon as it is made, and the same command takes up where it stopped. Delete that file
to time afresh. With --jobs or -k, which chooses benchmarks as pytest's does, only their cells of the tables change.
A ratio changes only when the file has both of its sides.
"""

import argparse
import os
import platform
import signal
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import cpuinfo
import pandas as pd
import pytest

HERE = Path(__file__).parent
TABLES = HERE.parents[1] / "docs" / "tables"
# What runs on each job, as pytest's -k. Goals are set on the standard job, which runs everything. A slow peer runs on
# one other job at most: on the tall one if it would take hours on the large one.
SLOW_PEERS = (
    "gsa_gsa or camera_limma or limma and (mroast or fry) or globaltest or multtest or preranked_fgsea or gseapy"
)
PROCESSES = "test_new_process and (moderated_test or gsea and not (preranked or script))"
RUNS = {
    "small": f"not (test_go or test_interpretation or test_threads or yardstick or test_designs or test_process)"
    f" or test_signed or {PROCESSES}",
    "standard": "",
    "covariates": "test_defaults or test_global_test and not yardstick or test_globaltest and not (10000 or inherit)"
    " or test_core and (gene_stats or test_pygsa or test_limma and not mroast)",
    "tall": "(test_core or test_global or test_preranked or test_multivariate or test_cells or test_set_tools"
    f" or test_signed or {PROCESSES} and later)"
    " and not (yardstick or log_cpm or multtest or hclust_in_r or kmeans_in_r or test_ora or gsa_gsa or inheritance)"
    " and not (python_ports and mroast or sample_scores_gsva and not (zscore or plage))",
    "large": "(test_core or test_global_test or test_preranked or test_signed and not fry)"
    f" and not (yardstick or python_ports or {SLOW_PEERS})",
}
OWN_TABLES = ("defaults", "threads", "scaling", "process")
# Default settings are raced against the peer's fixed count: our work, the row's name, the peer's work and the goal.
DEFAULT_RACES = [
    ("defaults: gsea", "GSEA, default settings (the peer: 1,000 permutations)", "GSEA, 1,000 sample permutations", 6),
    ("defaults: gsa", "GSA, default settings (the peer: 1,000 permutations)", "GSA, 1,000 permutations", 60),
]
# A call this quick has no goal, and nor has this work, in which a peer does less.
QUICK_SECONDS, EXCUSED = 0.05, ["read GMT"]
# A file of benchmarks is given up after this long, so that a peer that hangs cannot hold up the others.
MOST_SECONDS = 1200


def run_all(timings, jobs, chosen):
    """Make the timings that the file lacks. Returns what failed."""
    failed = []
    # A process for each file: the packages that R has loaded slow its garbage collector, and so the later peers.
    for job, file in product(jobs, sorted(HERE.glob("test_*.py"))):
        wanted = " and ".join(f"({part})" for part in (RUNS[job], chosen) if part)
        command = [sys.executable, "-m", "pytest", "-q", file, "-k", wanted, "--job", job, f"--timings={timings}"]
        with subprocess.Popen(command, start_new_session=True) as run:
            try:
                run.wait(MOST_SECONDS)
            except subprocess.TimeoutExpired:
                pass
            finally:
                # With the workers that R has forked.
                if run.poll() is None:
                    os.killpg(run.pid, signal.SIGKILL)
        if run.returncode not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
            failed.append(f"{file.name} on the {job} job")
    return failed


def with_default_races(timings):
    standard, parts = timings[timings["job"] == "standard"], [timings]
    for ours, name, theirs, goal in DEFAULT_RACES:
        peers = standard[(standard["work"] == theirs) & (standard["contender"] != "pygsa")]
        if len(peers):
            parts += [standard[standard["work"] == ours].assign(work=name), peers.assign(work=name, at_least=goal)]
    return pd.concat(parts, ignore_index=True)


def parse(text, keys):
    """A table's cells, indexed by its first columns."""
    header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines())
    return pd.DataFrame(rows, columns=header).set_index(header[:keys])


def merged(old, new):
    """The old cells with the new ones over them. New rows join in order if the old are sorted, or else at the end."""
    rows, columns = (one.union(other, sort=False) for one, other in zip(old.axes, new.axes, strict=True))
    cells = new.combine_first(old).reindex(index=rows, columns=columns)
    return by_name(cells) if old.index.equals(by_name(old).index) else cells


def by_name(cells):
    return cells.sort_index(key=lambda names: names.str.lower())


def markdown(cells):
    """A table from a frame of text, with its index in front."""
    cells = cells.fillna("").reset_index()
    rows = [cells.columns, ["---"] * cells.shape[1], *cells.to_numpy()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def number(value):
    return f"{value:,.0f}" if value >= 9.95 else f"{value:#.2g}"


def duration(seconds):
    return f"{number(seconds)}&nbsp;s" if seconds >= 0.0995 else f"{number(1000 * seconds)}&nbsp;ms"


def by_job(rows, index):
    """The rows' ``cell`` with a column for each job."""
    cells = rows.pivot(index=index, columns="job", values="cell")
    return by_name(cells[[job for job in RUNS if job in cells]])


def races(timings):
    """A row for each peer on each job, with pygsa's time beside it."""
    ours = timings[timings["contender"] == "pygsa"].set_index(["work", "job"])["seconds"].rename("ours")
    both = timings[timings["contender"] != "pygsa"].join(ours, on=["work", "job"], how="inner")
    both = both.assign(ratio=both["seconds"] / both["ours"], Work=both["work"], Beside=both["contender"])
    has_goal = (both["ours"] >= QUICK_SECONDS) & ~both["work"].isin(EXCUSED)
    return both.assign(missed=has_goal & (both["ratio"] < both["at_least"].astype(float)))


def against_peers(timings):
    both = races(timings)
    ratios = [f"**{number(race.ratio)}×**" if race.missed else f"{number(race.ratio)}×" for race in both.itertuples()]
    return by_job(both.assign(cell=ratios), ["Work", "Beside"])


def missed(timings):
    both = races(timings).query("missed").eval("shortfall = ratio / at_least").sort_values("shortfall")
    both = both.drop_duplicates(["work", "job"])
    columns = {"Work": both["Work"], "Job": both["job"], "pygsa": both["ours"].map(duration), "Beside": both["Beside"]}
    columns |= {"Its time": both["seconds"].map(duration), "Goal": both["at_least"].map("{:g}×".format)}
    return pd.DataFrame(columns).set_index(["Work", "Job"])


def own_times(timings):
    ours = timings[timings["contender"] == "pygsa"]
    return by_job(ours.assign(cell=ours["seconds"].map(duration), Work=ours["work"]), "Work")


def threads(timings):
    seconds = timings.pivot_table("best", "Work", "contender", sort=False).reindex(columns=["1", "2"]).dropna()
    cells = seconds.map(duration).rename(columns={"1": "1 thread", "2": "2 threads"})
    return cells.assign(Ratio=[f"{number(ratio)}×" for ratio in seconds["1"] / seconds["2"]])


def scaling(timings):
    def growth(column):
        values = timings.pivot_table(column, "Work", "contender", sort=False)
        return values.drop(columns="base").div(values["base"], axis=0).map(number, na_action="ignore")

    cells = growth("seconds") + "; " + growth("peak_bytes")
    return cells.rename(columns=lambda size: f"10× {size.replace('set_count', 'sets')}")


def process(timings):
    runs = timings.assign(run=timings["job"] + ", " + timings["contender"])
    seconds = runs.pivot_table("seconds", "Work", "run", sort=False).sort_index(axis=1)
    return seconds.map(duration, na_action="ignore")


def setting(timings, earlier):
    cpu = cpuinfo.get_cpu_info()
    # A Python peer gives a bare number, and its package is the first word of its name.
    packages = timings["contender"].str.extract(r"^([\w-]+)")[0]
    named = timings["version"].mask(timings["version"].str.match(r"\d"), packages + " " + timings["version"])
    listed = [earlier.partition(" beside ")[2].rstrip(".\n"), *named]
    versions = {part.split()[0]: part for text in listed for part in text.split(", ") if part}
    return (
        f"Measured on {cpu['count']} cores ({cpu['brand_raw']}) with Python {platform.python_version()}, beside "
        f"{', '.join(sorted(versions.values(), key=str.lower))}.\n"
    )


def write(timings, folder, whole):
    """Write the tables: from these timings alone if they are ``whole``, and else over the cells that are there."""
    timings = with_default_races(timings.drop_duplicates(["work", "job", "contender"], keep="last"))
    kinds = timings["work"].str.extract(f"^({'|'.join(OWN_TABLES)}): (.*)")
    of = {kind: timings.assign(work=kinds[1], Work=kinds[1])[kinds[0] == kind] for kind in OWN_TABLES}
    others = timings[kinds[0].isna()]
    raced = others.merge(races(others)[["work", "job"]].drop_duplicates())
    tables = {
        "peers": (against_peers, raced),
        "missed": (missed, raced),
        "times": (own_times, others[others["contender"] == "pygsa"]),
        "defaults": (own_times, of["defaults"]),
        "threads": (threads, of["threads"]),
        "scaling": (scaling, of["scaling"]),
        "process": (process, of["process"]),
    }
    for name, (make, rows) in tables.items():
        if rows.empty:
            continue
        path, cells = folder / f"speed-{name}.md", make(rows)
        if not whole:
            old = parse(path.read_text(encoding="utf-8"), cells.index.nlevels)
            # A goal that was missed may now be met.
            cells = merged(
                old[~old.index.isin(rows.set_index(["work", "job"]).index)] if name == "missed" else old, cells
            )
        path.write_text(markdown(cells), encoding="utf-8")
    path = folder / "speed-machine.md"
    path.write_text(setting(timings, "" if whole else path.read_text(encoding="utf-8")), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--jobs", nargs="+", choices=list(RUNS))
    parser.add_argument("-k", default="", metavar="EXPRESSION")
    parser.add_argument("--timings", type=Path, default=Path(tempfile.gettempdir()) / "pygsa-timings.jsonl")
    parser.add_argument("--no-run", action="store_true", help="only write what the file holds")
    parser.add_argument("--tables", type=Path, default=TABLES, help="the folder of the tables")
    given = parser.parse_args()
    print(f"Timings are kept in {given.timings}. Those that it already has are not made again.")
    failed = [] if given.no_run else run_all(given.timings.resolve(), given.jobs or RUNS, given.k)
    if not given.timings.exists():
        sys.exit("Nothing was timed.")
    timings = pd.read_json(given.timings, lines=True, dtype=False, precise_float=True)
    write(timings, given.tables, whole=not (failed or given.jobs or given.k or given.no_run))
    if failed:
        sys.exit(f"Run this again to retry what failed: {'; '.join(failed)}.")


if __name__ == "__main__":
    main()
