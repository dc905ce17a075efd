import pytest

from tests.support.home import Home


@pytest.fixture
def home(model, tmp_path):
    return Home(model, tmp_path)
