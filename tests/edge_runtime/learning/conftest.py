import shutil

import pytest

from tests.support.home import Home
from tests.support.hours import RESIDENTS, hours_of


@pytest.fixture(scope="session")
def first_days(tmp_path_factory):
    """A gateway with no model that has heard four days, three minutes of each hour, so its home is closed."""
    home = Home(None, tmp_path_factory.mktemp("first-days"))
    home.heard = home.hear(hours_of(RESIDENTS, 0, 96))
    return home


@pytest.fixture
def taught(first_days, tmp_path):
    shutil.copy(first_days.file, tmp_path)
    return Home(None, tmp_path)


@pytest.fixture
def fresh(tmp_path):
    return Home(None, tmp_path)
