"""Fixtures for the real detector, which is downloaded once into the tests' kept home."""

import shutil

import pytest

from desktop_vlm.cancel import Cancel
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DETECTOR
from desktop_vlm.worker import specialists


@pytest.fixture(scope="session")
def detector_bundle(kept_home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(kept_home))
        return store.get(DETECTOR, Cancel())


@pytest.fixture
def detector(detector_bundle, real):
    """Its bundle, installed in the current home. No specialists' child outlives the test."""
    yield detector_bundle
    specialists.PROCESS.close()


@pytest.fixture(scope="session")
def small_detector(detector_bundle, tmp_path_factory):
    """A folder with the same weights, set to look at small pictures, which is quick."""
    folder = tmp_path_factory.mktemp("detector")
    for file in (*detector_bundle.weights, detector_bundle.settings / "config.json"):
        shutil.copy(file, folder)
    (folder / "preprocessor_config.json").write_text('{"size": {"shortest_edge": 128, "longest_edge": 128}}')
    return folder
