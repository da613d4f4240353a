"""Fixtures for the benchmarks. Run them with ``pytest tests/benchmarks`` on an otherwise idle machine."""

import pytest

from tests.benchmarks import jobs


def pytest_addoption(parser):
    parser.addoption("--job", default="standard", choices=list(jobs.JOBS), help="the input that benchmarks run on")


@pytest.fixture(scope="session")
def job(pytestconfig):
    return jobs.JOBS[pytestconfig.getoption("job")]()


@pytest.fixture
def race(benchmark, pytestconfig):
    """``race(work, contender, call)`` times one side of a comparison; pygsa's side is called "pygsa".

    A peer's ``at_least`` is the ratio that pygsa aims for against it. Slow peers run once; quick calls run warm.
    """

    def run(work, contender, call, *, at_least=None, rounds=None, version=""):
        name = pytestconfig.getoption("job")
        if name != "standard":
            # Particular ratios are set on the standard job. Anywhere else the aim is twice the peer.
            work, at_least = f"{work} ({name} job)", at_least and min(at_least, 2)
        benchmark.group = work
        benchmark.extra_info.update(contender=contender, at_least=at_least, version=version)
        rounds = rounds or (5 if contender == "pygsa" else 1)
        return benchmark.pedantic(call, rounds=rounds, warmup_rounds=int(rounds > 1))

    return run
