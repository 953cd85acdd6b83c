"""Getting, carrying and choosing text readers."""

import json
import random
import shutil
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import get_args

import onnx
import pytest
from huggingface_hub import hf_hub_download

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import Cancelled, DownloadError, ModelError, UsageError
from desktop_vlm.models import importing, inventory, packing, readers, storage, store
from desktop_vlm.models.catalogue import DEFAULT_MODEL, READER, READERS, reader_for
from desktop_vlm.progress import unreported
from desktop_vlm.settings import Script, made_safe
from tests.models.checkpoints import RecordedSleeps, flip_last_bit, get
from tests.support import tiny_reader
from tests.support.hub import LISTING
from tests.support.processes import cli
from tests.support.tiny_reader import DETECTOR, GREEK, RECOGNISER

SAMPLE = Path(__file__).parents[1] / "samples" / "model-2.vlm"
MODEL_ID = "HuggingFaceTB/SmolVLM-500M-Instruct"
NETWORK, SETTINGS = "inference.onnx", "inference.yml"


@pytest.fixture
def published(hub, tmp_path):
    return tiny_reader.publish(hub, tmp_path / "published", "greek")


def repository(published, hub_id):
    return published / hub_id.partition("/")[2]


def expected(published, recogniser=RECOGNISER):
    parts = {"det": repository(published, DETECTOR), "rec": repository(published, recogniser)}
    return {f"{part}/{file.name}": file.read_bytes() for part, folder in parts.items() for file in folder.iterdir()}


def held(name=READER):
    folder = store.locate(name).folder
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.glob("*/*")}


def installed():
    return [entry.script for entry in readers.installed()]


def install(path, **options):
    return importing.import_model(path, Cancel(), unreported, **options)


@pytest.mark.parametrize(("name", "recogniser"), [(READER, RECOGNISER), (DETECTOR, RECOGNISER), (GREEK, GREEK)])
def test_a_reader_is_downloaded_carried_moved_and_removed(hub, published, tmp_path, name, recogniser):
    get(name, task="text")
    assert held(name) == expected(published, recogniser)
    hub.requests.clear()
    packing.export_model(store.locate(name), tmp_path / "a.vlm", Cancel(), unreported)
    assert store.remove(name) and not installed()
    assert inventory.task_at(install(tmp_path / "a.vlm")) == "text"
    moved = storage.move_storage(tmp_path / "drive", Cancel(), unreported)
    assert get(name, verify=True).folder.is_relative_to(moved)
    assert held(name) == expected(published, recogniser) and not hub.requests


def test_another_script_takes_the_detector_that_is_here_and_outlives_its_lender(hub, published):
    get(READER)
    with pytest.raises(DownloadError, match="not found"):
        get("ppocr-thai")
    assert not store.locate("ppocr-thai").folder.exists()
    hub.requests.clear()
    get("ppocr-greek")
    assert all(GREEK in request.path for request in hub.requests)
    assert installed() == ["latin", "greek"]
    store.remove(READER)
    hub.refusal = 403
    get("ppocr-greek", verify=True)
    assert held(GREEK) == expected(published, GREEK)


def test_a_damaged_detector_is_not_lent_and_is_repaired_alone(hub, published):
    flip_last_bit(get(READER).folder / "det" / NETWORK)
    get(GREEK)
    assert held(GREEK) == expected(published, GREEK)
    hub.requests.clear()
    get(READER, verify=True)
    assert held() == expected(published)
    assert [DETECTOR in request.path for request in hub.downloads(NETWORK)] == [True]


def test_a_stopped_download_is_not_installed_and_resumes(hub, published):
    cancel = Cancel()
    hub.fail(None, "cut", name=NETWORK)
    with pytest.raises(Cancelled):
        store.get(READER, cancel, lambda progress: progress.stage == "retry" and cancel.set())
    assert [each.state for each in inventory.model_statuses() if each.place.key == READER] == ["incomplete"]
    hub.requests.clear()
    get(READER)
    (request,) = hub.downloads(NETWORK)
    assert request.headers["Range"] == f"bytes={len(expected(published)[f'rec/{NETWORK}']) // 2}-"
    assert held() == expected(published)


def test_files_that_keep_arriving_damaged_are_refused(hub, published):
    hub.fail("corrupt", "corrupt", name=SETTINGS)
    with pytest.raises(DownloadError, match="arrived damaged twice"):
        get(READER)
    assert not installed()


@pytest.mark.parametrize(("spoil", "message"), [(Path.unlink, "has no inference.yml"), (Path.touch, "cannot be read")])
def test_a_repository_that_is_no_reader_is_refused(hub, published, spoil, message):
    (folder := repository(published, RECOGNISER)).joinpath(SETTINGS).write_text("[")
    spoil(folder / SETTINGS)
    hub.add(RECOGNISER, folder)
    with pytest.raises(ModelError, match=message):
        get(READER)
    assert not installed()


def test_the_hubs_cache_serves_without_a_connection(hub, published):
    for hub_id in (DETECTOR, RECOGNISER):
        for name in (NETWORK, SETTINGS):
            hf_hub_download(hub_id, name, endpoint=hub.url)
    hub.requests.clear()
    get(READER)
    assert held() == expected(published) and not hub.requests


def test_the_default_model_brings_the_reader_in_one_count_of_bytes(hub, published):
    hub.add(MODEL_ID)
    reports = []
    model = get(DEFAULT_MODEL, report=reports.append, task="chat")
    assert held() == expected(published)
    counts = [progress.done for progress in reports if progress.stage == "download"]
    whole = sum(file.stat().st_size for file in model.files) + sum(map(len, held().values()))
    assert counts == sorted(counts) and (reports[-1].done, reports[-1].total) == (whole, whole)


@pytest.mark.parametrize(("fault", "retry_after"), [(403, None), (404, None), (503, None), (429, 60), ("page", None)])
def test_without_its_reader_the_model_is_ready_at_once_and_asks_no_more(hub, published, fault, retry_after):
    hub.add(MODEL_ID)
    hub.fail(None, *[fault] * 9, name=LISTING)
    hub.retry_after, reports, sleeps = retry_after, [], RecordedSleeps()
    store.get(DEFAULT_MODEL, sleeps, reports.append, task="chat")
    (warning,) = (str(progress) for progress in reports if progress.stage == "warning")
    assert "desktop-vlm models get ppocr" in warning and sum(sleeps.waits) < 1
    assert not store.locate(READER).folder.exists()
    hub.requests.clear()
    get(DEFAULT_MODEL, task="chat")
    assert not hub.requests


def test_the_command_warns_once_and_later_gets_the_reader_for_a_model_that_is_here(hub, tmp_path):
    hub.add(MODEL_ID)
    assert cli("models", "get", DEFAULT_MODEL).stderr.count("text reader could not be fetched") == 1
    published = tiny_reader.publish(hub, tmp_path / "published")
    assert "could not" not in cli("models", "get", DEFAULT_MODEL).stderr
    assert held() == expected(published) and len(hub.downloads()) == 1


def test_a_reader_is_no_chat_model(hub):
    with pytest.raises(ModelError, match="cannot answer questions"):
        get(READER, task="chat")
    assert not hub.requests


def test_the_publishers_folders_import_under_any_names(tmp_path):
    for hub_id in (DETECTOR, RECOGNISER):
        tiny_reader.write(tmp_path / "stick", hub_id)
    tiny_reader.write(tmp_path / "other", GREEK).rename(tmp_path / "other" / "grèc")
    files = expected(tmp_path / "stick")
    repository(tmp_path / "stick", DETECTOR).rename(tmp_path / "stick" / "one")
    (tmp_path / "stick" / "one" / "run.py").write_text("print()")
    assert "Imported ppocr." in cli("models", "import", tmp_path / "stick").stderr
    assert held() == files
    assert install(tmp_path / "other" / "grèc").name == "ppocr-greek"  # with the detector that is installed
    assert held(GREEK)[f"det/{NETWORK}"] == files[f"det/{NETWORK}"]


def test_a_folder_is_known_for_what_was_downloaded_and_another_replaces_only_when_told(published, tmp_path):
    get(READER)
    install(repository(published, RECOGNISER))
    other = tiny_reader.write(tmp_path / "other", RECOGNISER, "xyz")
    with pytest.raises(importing.AnotherIsInstalled):
        install(other)
    install(other, replace=True)
    assert held()[f"rec/{SETTINGS}"] == (other / SETTINGS).read_bytes()


def with_data_elsewhere(folder):
    network = onnx.load(folder / NETWORK)
    onnx.save(network, folder / NETWORK, save_as_external_data=True, location="weights.data", size_threshold=0)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rec: (rec / NETWORK).unlink(), "inference.onnx is missing"),
        (lambda rec: (rec / NETWORK).write_text("version https://git-lfs"), "not what its name says"),
        (lambda rec: (rec / SETTINGS).write_bytes(b"\xff: ["), "is damaged"),
        (lambda rec: (rec / SETTINGS).write_text("Global: {model_name: PP-OCRv6_small_rec}"), "PostProcess"),
        (lambda rec: (rec / SETTINGS).write_text("Global: {model_name: UVDoc}"), "none of the recognisers"),
        (lambda rec: shutil.rmtree(repository(rec.parent, DETECTOR)), "the detector is missing"),
        (lambda rec: tiny_reader.write(rec.parent, GREEK), "Import one at a time"),
        (with_data_elsewhere, "keeps its weights in another file"),
    ],
)
def test_a_bad_folder_is_refused_with_its_cause(tmp_path, spoil, message):
    tiny_reader.write(tmp_path / "stick", DETECTOR)
    spoil(tiny_reader.write(tmp_path / "stick", RECOGNISER))
    with pytest.raises(ModelError, match=message):
        install(tmp_path / "stick")
    assert not installed()


def test_any_change_to_its_settings_gives_a_message_or_a_reader(tmp_path):
    tiny_reader.write(tmp_path / "stick", DETECTOR)
    file = tiny_reader.write(tmp_path / "stick", RECOGNISER) / SETTINGS
    whole, chance = file.read_bytes(), random.Random(0)
    for _ in range(60):
        at = chance.randrange(len(whole))
        file.write_bytes(whole[:at] + chance.choice([b"", bytes([chance.choice(b"\0\xff[{*&!:-\n")]) + whole[at:]]))
        with suppress(ModelError):
            install(tmp_path / "stick", replace=True)
            assert held()[f"rec/{SETTINGS}"] == file.read_bytes()


def test_the_sample_of_format_2_imports_and_other_models_keep_format_1(tiny, tmp_path):
    assert install(SAMPLE).name == "ppocr-greek" and installed() == ["greek"]
    for name, version in ((GREEK, 2), (tiny, 1)):
        packing.export_model(store.locate(name), tmp_path / "a.vlm", Cancel(), unreported)
        with zipfile.ZipFile(tmp_path / "a.vlm") as written:
            assert json.loads(written.read("desktop-vlm.json"))["format"] == version


@pytest.mark.parametrize("hub_id", [MODEL_ID, "owner/name"])
def test_a_reader_cannot_take_another_models_place(tmp_path, hub_id):
    with zipfile.ZipFile(SAMPLE) as sample, zipfile.ZipFile(tmp_path / "a.vlm", "w") as forged:
        for name in sample.namelist():
            forged.writestr(name, sample.read(name).replace(GREEK.encode(), hub_id.encode()))
    with pytest.raises(ModelError, match="its files are not those of"):
        install(tmp_path / "a.vlm")


def test_scripts_are_named_as_people_name_them():
    names = {"Russian": "ppocr-cyrillic", " hindi": "ppocr-devanagari", "japanese": READER, "auto": READER}
    assert {script: reader_for(script).name for script in names} == names
    with pytest.raises(UsageError, match=r"“hebrew”.*auto, latin, arabic"):
        reader_for("hebrew")


def test_the_setting_takes_every_script_and_nothing_else():
    assert get_args(Script) == ("auto", *READERS)
    assert [made_safe({"script": each}).script for each in (" Greek", "runic", 3)] == ["greek", "auto", "auto"]
