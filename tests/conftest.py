import matplotlib
import pytest
from hypothesis import settings

from tests import simulate

matplotlib.use("agg")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture
def adata():
    return simulate.study()


@pytest.fixture
def sets():
    return simulate.sets()
