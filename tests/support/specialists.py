"""Fixtures for the real specialists.

Answers change when one is installed, so they are kept in a home of their own, and a test has only those that it names.
"""

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER
from desktop_vlm.progress import unreported
from desktop_vlm.worker import specialists
from tests.support.kept import KEPT_HOME, SPECIALISTS_HOME, link

TEST_LISTENER = "whisper-tiny"


def _kept(name):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(SPECIALISTS_HOME))
        return store.get(name, Cancel())


def _link(home, kept, name):
    """The model, its graphs and their lock. A test must not remove or damage a model that it has in this way."""
    for folder in ("models", "cache/graphs"):
        (kept / folder / name).mkdir(parents=True, exist_ok=True)
        link(home / folder / name, kept / folder / name)
    (KEPT_HOME / "locks").mkdir(parents=True, exist_ok=True)
    link(home / "locks", KEPT_HOME / "locks")


def installing(name, request):
    """Into the test's own home, which also gets the reader and the chat model if the test has those."""
    home, monkeypatch = request.getfixturevalue("home"), request.getfixturevalue("monkeypatch")
    for fixture in {"reader", "real"}.intersection(request.fixturenames):
        _link(home, KEPT_HOME, request.getfixturevalue(fixture))
    _link(home, SPECIALISTS_HOME, name)
    monkeypatch.setenv("DESKTOP_VLM_HOME", str(home))
    yield store.get(name, Cancel())
    specialists.PROCESS.close()


@pytest.fixture(scope="session")
def detector_bundle():
    return _kept(DETECTOR)


@pytest.fixture(scope="session")
def embedder_bundle():
    return _kept(EMBEDDER)


@pytest.fixture(scope="session")
def listener_bundle():
    return _kept(TEST_LISTENER)


@pytest.fixture
def with_detector(detector_bundle, request):
    """DETR's bundle, installed in the current home. No specialists' child outlives the test."""
    yield from installing(DETECTOR, request)


@pytest.fixture
def with_embedder(embedder_bundle, request):
    """SigLIP 2's bundle, in the same way."""
    yield from installing(EMBEDDER, request)


@pytest.fixture
def with_listener(listener_bundle, request):
    """Whisper Tiny's bundle, in the same way."""
    yield from installing(TEST_LISTENER, request)


@pytest.fixture
def embedder(with_embedder):
    from desktop_vlm.pipelines.embedder import Embedder

    return Embedder.installed("auto", True, unreported)
