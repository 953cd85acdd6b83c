"""Fixtures for the tests of installed programs."""

import os
import shutil
import subprocess

import pytest

from desktop_vlm.models.catalogue import DETECTOR, READER
from tests.conftest import REAL_MODEL
from tests.support.kept import SPECIALISTS_HOME, link

pytest.register_assert_rewrite("tests.packaging.installed")


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    """Holds gigabytes, so unlike pytest's own folders it is not kept."""
    folder = tmp_path_factory.mktemp("installers")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="module")
def display():
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1400x900x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        name = f":{int(server.stdout.readline())}"
        with subprocess.Popen(["openbox"], env={**os.environ, "DISPLAY": name}, stderr=subprocess.DEVNULL) as manager:
            yield name
            manager.terminate()
        server.terminate()


@pytest.fixture(scope="module")
def built(request, scratch, kept_home, detector_bundle):
    """The module's system, built by the real command. DESKTOP_VLM_TEST_BUILD names an earlier `--work` to reuse."""
    from tests.packaging.installed import Built

    for home, name in ((kept_home, REAL_MODEL), (kept_home, READER), (SPECIALISTS_HOME, DETECTOR)):
        link(scratch / "home" / "models" / name, home / "models" / name)
    return Built.make(request.module.SYSTEM, scratch, os.environ.get("DESKTOP_VLM_TEST_BUILD"))
