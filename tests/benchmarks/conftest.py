"""Fixtures for the benchmarks. Run them with ``pytest tests/benchmarks`` on an otherwise idle machine."""

import pytest

from tests.benchmarks import jobs


@pytest.fixture(scope="session")
def job():
    return jobs.standard()


@pytest.fixture
def race(benchmark):
    """``race(work, contender, call)`` times one side of a comparison; pygsa's side is called "pygsa".

    A peer's ``at_least`` is the ratio that pygsa aims for against it. Slow peers run once; quick calls run warm.
    """

    def run(work, contender, call, *, at_least=None, rounds=None, version=""):
        benchmark.group = work
        benchmark.extra_info.update(contender=contender, at_least=at_least, version=version)
        rounds = rounds or (5 if contender == "pygsa" else 1)
        return benchmark.pedantic(call, rounds=rounds, warmup_rounds=int(rounds > 1))

    return run
