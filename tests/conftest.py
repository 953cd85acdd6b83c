"""Every test has a home of its own, and no hub cache."""

import gc
import locale
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from desktop_vlm.backends.system import NO_SPINNING
from desktop_vlm.worker import specialists
from tests.support import tiny_model
from tests.support.fault_injection import fault_injector  # noqa: F401  (a fixture)
from tests.support.hub import Hub
from tests.support.kept import KEPT_HOME
from tests.support.specialists import (  # noqa: F401  (fixtures)
    detector_bundle,
    embedder,
    embedder_bundle,
    listener_bundle,
    with_detector,
    with_embedder,
    with_listener,
)

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
REAL_MODEL = "smolvlm-256m"
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
# What `scripts/check.py --quick` leaves out, by the start of its path; and every test of real weights.
SLOW = """
    backends/test_conformance backends/test_laptops backends/test_recurrent backends/test_targets cli/test_caption
    cli/test_commands cli/test_devices cli/test_find cli/test_inputs cli/test_locate cli/test_rank cli/test_read
    cli/test_streams documents/test_pdf_process documents/test_searchable engine/test_damaged_cache
    engine/test_device_check engine/test_graphs exports/ families/test_against families/test_detr
    families/test_firered families/test_flan_t5 folders/index/ folders/test_batches folders/test_documents
    folders/test_embedd folders/test_keyword_jobs folders/test_losing_nothing folders/test_surviving_kills
    folders/test_workbooks history/test_damage kernels/ models/test_archives models/test_downloading models/test_hub
    models/test_moving models/test_passing models/test_readers packaging/ pictures/test_extreme
    pictures/test_more_formats ray/test_cluster sound/test_loader test_install test_language test_parity
    test_private_files test_released ui/ worker/test_checked_answers worker/test_child worker/test_choosing
    worker/test_evidence worker/test_falling_back worker/test_families worker/test_refusals worker/test_self_test
    worker/test_specialists
"""
QUICK_ALL_THE_SAME = "ui/test_conversation"  # so that a window is opened
CHARACTERS = locale.setlocale(locale.LC_CTYPE)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_configure(config):
    os.environ.setdefault(*NO_SPINNING)  # for the workers, and all that they start
    config.addinivalue_line("markers", "xdist_group(name): tests that take turns in one process")
    config.addinivalue_line("markers", "slow: left out of the quick check")
    config.addinivalue_line("markers", "exhaustive: a long variant of another test, run only when asked for")
    if hasattr(config, "workerinput"):
        _keep_to_own_cores(int(config.workerinput["workerid"].removeprefix("gw")), config.workerinput["workercount"])
    elif "PYTEST_CURRENT_TEST" not in os.environ:  # once, before any worker; and not in a run that a test starts
        for learnt in (*KEPT_HOME.glob("cache/features"), *KEPT_HOME.glob("cache/graphs/*/*/checks")):
            shutil.rmtree(learnt)


def _keep_to_own_cores(worker, workers):
    """A runtime starts a thread for each core that it may use, and they spin whenever one is kept waiting."""
    if share := CORES[worker::workers]:
        os.sched_setaffinity(0, share)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share the real model's cache of features, or the screen, take turns in one process."""
    for item in items:
        if {"reader", "qapp"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("in_turn"))
        real_weights = {"reader_home", "embedder_bundle", "detector_bundle", "listener_bundle"}
        path = item.nodeid.removeprefix("tests/")
        is_listed = path.startswith(tuple(SLOW.split())) and not path.startswith(QUICK_ALL_THE_SAME)
        if is_listed or real_weights & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would go through every test and all that is imported


@pytest.fixture
def every_core():
    """For the processes that this test starts, so that the runtimes are run with several threads too."""
    if not CORES:
        yield
        return
    share = os.sched_getaffinity(0)
    os.sched_setaffinity(0, CORES)
    yield
    os.sched_setaffinity(0, share)


@pytest.fixture(scope="module", autouse=True)
def no_specialists_left():
    """Their child would stay for a minute, and be counted among a later test's processes."""
    yield
    specialists.PROCESS.close()


@pytest.fixture(autouse=True)
def usual_locale():
    """A native library that an earlier test loaded can leave the process in the C locale, where text is ASCII."""
    locale.setlocale(locale.LC_CTYPE, CHARACTERS)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    from huggingface_hub import constants

    monkeypatch.setenv("DESKTOP_VLM_HOME", str(tmp_path / "hôme of tests"))
    monkeypatch.setenv("DESKTOP_VLM_SELF_TEST", "0")  # which no seeded model passes
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    yield tmp_path / "hôme of tests"
    shutil.rmtree(tmp_path / "hôme of tests", ignore_errors=True)  # real graphs are large


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("the public pictures are not in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The tiny model's folder. Tests that change it write their own."""
    return tiny_model.write(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    import huggingface_hub
    from huggingface_hub import constants

    tokens = ("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN", "HF_HUB_DISABLE_IMPLICIT_TOKEN")
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name in (*tokens, "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")  # with no variable at all, the system's settings would apply
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub-home"))
    monkeypatch.setenv("HF_TOKEN_PATH", str(tmp_path / "hub-home" / "token"))
    # The library has read these already in this process.
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", os.environ["HF_TOKEN_PATH"])
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", False)
    huggingface_hub.close_session()
    with Hub(tiny) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        yield server
    huggingface_hub.close_session()


@pytest.fixture(scope="session")
def reader_home():
    from tests.support import stand_in

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(KEPT_HOME))
        stand_in.get_reader()
    return KEPT_HOME


@pytest.fixture(scope="session")
def kept_home(reader_home):
    """A home with the real test model and the reader, downloaded once and kept between runs."""
    from desktop_vlm.cancel import Cancel
    from desktop_vlm.models import store

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DESKTOP_VLM_HOME", str(reader_home))
        store.get(REAL_MODEL, Cancel())
    return reader_home


@pytest.fixture
def reader(reader_home, home, monkeypatch):
    """The name of the default reader, installed in the current home. No specialists' child outlives the test."""
    from desktop_vlm.models.catalogue import READER

    monkeypatch.setenv("DESKTOP_VLM_HOME", str(reader_home))
    yield READER
    specialists.PROCESS.close()


@pytest.fixture
def real(kept_home, reader):
    """The name of the real test model, installed in the current home with the reader."""
    return REAL_MODEL
