"""One server with the tiny model, for all the tests that do not need one of their own."""

import pytest

import desktop_vlm


def pytest_itemcollected(item):
    if "model" in item.fixturenames:  # so that it is loaded once
        item.add_marker(pytest.mark.xdist_group("server"))


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="module")
def model(tiny, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(tmp_path_factory.getbasetemp() / "server's home"))
        loaded = desktop_vlm.load(tiny, device="cpu")
    with loaded:
        yield loaded


@pytest.fixture(scope="module")
def server(model):
    with desktop_vlm.serve(model, port=0, checked=False) as running:
        yield running
