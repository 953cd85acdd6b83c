import pytest

from desktop_vlm.history.database import Database


@pytest.fixture
def database():
    with Database() as database:
        yield database
