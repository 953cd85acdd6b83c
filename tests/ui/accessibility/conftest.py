import sys

import pytest

from tests.support import desktop


@pytest.fixture(autouse=True)
def only_on_linux():
    if sys.platform != "linux":
        pytest.skip("needs X11, D-Bus and Speech Dispatcher")


@pytest.fixture
def speech(monkeypatch, apart_from_the_desktop):
    with desktop.speech() as speech:
        monkeypatch.setenv("SPEECHD_ADDRESS", speech.address)
        yield speech
