"""Fixtures for the real detector."""

import shutil

import pytest

from desktop_vlm.models.catalogue import DETECTOR
from tests.support.specialists import detector_bundle, installing

__all__ = ["detector", "detector_bundle", "small_detector"]


@pytest.fixture
def detector(detector_bundle, real, request):
    """Its bundle, installed in the current home with the real chat model."""
    yield from installing(DETECTOR, request)


@pytest.fixture(scope="session")
def small_detector(detector_bundle, tmp_path_factory):
    """A folder with the same weights, set to look at small pictures, which is quick."""
    folder = tmp_path_factory.mktemp("detector")
    for file in (*detector_bundle.weights, detector_bundle.settings / "config.json"):
        shutil.copy(file, folder)
    (folder / "preprocessor_config.json").write_text('{"size": {"shortest_edge": 128, "longest_edge": 128}}')
    return folder
