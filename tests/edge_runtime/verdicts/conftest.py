import pytest

from tests.support.traffic import records


@pytest.fixture(scope="session")
def benign(demo):
    return records(demo.benign)
