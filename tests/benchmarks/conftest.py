"""Fixtures for the benchmarks. Run them with ``pytest tests/benchmarks`` on an otherwise idle machine."""

import json
import timeit
from pathlib import Path
from statistics import median

import pytest

from tests.benchmarks import jobs

SLOW_SECONDS, MOST_REPEATS = 4, 30


def pytest_addoption(parser):
    parser.addoption("--job", default="standard", choices=list(jobs.JOBS), help="the input that benchmarks run on")
    parser.addoption("--timings", type=Path, help="a file to add each timing to; those that it has are left out")


def pytest_collection_modifyitems(config, items):
    """Work with an input of its own runs only beside the standard job, and what has been timed is left out."""
    if config.getoption("job", "standard") != "standard":
        items[:] = [item for item in items if "job" in item.fixturenames]
    if (path := config.getoption("timings", None)) and path.exists():
        done = {(row["test"], row["job"]) for row in map(json.loads, path.read_text().splitlines())}
        items[:] = [item for item in items if (item.nodeid, config.getoption("job")) not in done]


@pytest.fixture(scope="session")
def job(pytestconfig):
    return jobs.JOBS[pytestconfig.getoption("job")]()


@pytest.fixture
def race(benchmark, pytestconfig, request):
    """``race(work, contender, call)`` times one side of a comparison; pygsa's side is called "pygsa".

    A peer's ``at_least`` is the ratio that pygsa aims for against it. Unless the call is slow, or ``cold``, its first
    time is dropped, and it is repeated for about ``seconds``.
    """

    def run(work, contender, call, *, at_least=None, version="", cold=False, seconds=1):
        name = pytestconfig.getoption("job")
        if name != "standard" and at_least:
            # Particular ratios are set on the standard job. Anywhere else, resampling aims for 10 and the rest for 2.
            at_least = min(at_least, 10 if any(word in work for word in ("permutations", "rotations", "GSEA")) else 2)
        benchmark.group = work
        benchmark.extra_info.update(job=name, contender=contender, at_least=at_least, version=version)
        result = benchmark.pedantic(call, rounds=1)
        if benchmark.enabled and not cold and (times := benchmark.stats.stats.data)[0] < SLOW_SECONDS:
            timer = timeit.Timer(call, "gc.enable()")
            times[:] = [timer.timeit(1)]
            times += timer.repeat(min(int(seconds / times[0]), MOST_REPEATS), 1)
        finished.append(benchmark.enabled)
        return result

    finished = []
    yield run
    if any(finished) and (path := pytestconfig.getoption("timings")):
        times = benchmark.stats.stats.data
        row = {"test": request.node.nodeid, "work": benchmark.group, "seconds": median(times), "best": min(times)}
        with path.open("a") as file:
            print(json.dumps(row | benchmark.extra_info), file=file)
