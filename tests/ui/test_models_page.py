import shutil

import huggingface_hub
import pytest
from PySide6.QtCore import QObject, Qt, QUrl, Slot
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication, QLabel, QLineEdit, QPushButton

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.files import locked
from desktop_vlm.models import importing, storage, store
from desktop_vlm.models.catalogue import CATALOGUE, DETECTOR
from desktop_vlm.progress import unreported
from desktop_vlm.settings import load_settings, save_settings
from desktop_vlm.ui.models.gate_dialog import GateDialog
from desktop_vlm.ui.models.model_controller import remembered_place
from desktop_vlm.ui.window.app import find_storage
from tests.models.checkpoints import retrained, unsupported
from tests.support import pictures
from tests.support.detector import detector_bundle  # noqa: F401
from tests.support.folder_window import dialog_of, when_asked
from tests.support.gate import ACCEPTED, UNACCEPTED, UNKNOWN, gate  # noqa: F401
from tests.support.model_files import CARRIED, files_of, write
from tests.support.processes import engines
from tests.support.tiny_families import write_model
from tests.support.window import click, drop, finished, first_run_sheet, type_question

PATIENCE = 20_000  # ms
KEY = "owner--carried"


@pytest.fixture
def until(qtbot):
    return lambda condition: qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)


@pytest.fixture
def model_file(tiny, tmp_path):
    return write(tmp_path / "carried.vlm", files_of(tiny))


@pytest.fixture
def answer(qapp):
    """Arranges for the next dialog to be given some text, or to have a button pressed, or both."""
    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)

    def arrange(typed=None, press=None):
        def act(dialog):
            if typed:
                dialog.findChild(QLineEdit).setText(str(typed))
            buttons = {each.text(): each for each in dialog.findChildren(QPushButton)}
            return buttons[press].click() if press else dialog.accept()

        when_asked(act)

    return arrange


def page_of(window, until):
    window.show_models()
    until(lambda: len(window.models.cards) >= len(CATALOGUE))  # they are made a few at a time
    return window.models


def words(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def test_a_laptop_that_was_never_online_takes_a_dropped_model(qtbot, open_window, until, hub, model_file, tmp_path):
    window = open_window("smolvlm-500m")
    (tmp_path / "cut.vlm").write_bytes(model_file.read_bytes()[:5000])
    drop(window, tmp_path / "cut.vlm")
    until(window.banner_text.isVisible)
    assert "cut.vlm is damaged or incomplete" in window.banner_text.text()

    drop(window, model_file.rename(tmp_path / "renamed.zip"), pictures.saved(pictures.noise(), tmp_path / "a.png"))
    until(window.chat_panel.isVisible)
    type_question(qtbot, window, "What?")
    assert finished(qtbot, window).model == CARRIED
    assert remembered_place().name == CARRIED
    assert not hub.requests


def test_the_page_tells_the_facts_and_works_by_keyboard_in_a_small_window(qtbot, open_window, until, hub):
    window = open_window("smolvlm-500m")
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_L, Qt.KeyboardModifier.ControlModifier)
    page = window.models
    until(lambda: len(page.cards) == len(CATALOGUE))
    assert "Tested" in words(page.cards["smolvlm-256m"])
    assert "Not yet run on its real weights" in page.cards["qwen3-vl-2b"].main_button.accessibleDescription()
    facts = ("best answers", "4.26 GB download", "Apache 2.0", "of memory", "Not fully tested")
    assert all(fact in words(page.cards["qwen3-vl-2b"]) for fact in facts)
    assert window.minimumSizeHint().width() < 1000 and window.minimumSizeHint().height() < 680

    cards = page.cards.values()
    until(lambda: min(card.height() - card.minimumSizeHint().height() for card in cards) >= 0)  # laid out
    until(lambda: len({card.y() for card in cards}) == len(cards))
    reached = []
    for _ in range(len(CATALOGUE) + 10):
        reached.append(window.focusWidget().accessibleName() or window.focusWidget().text())
        assert not window.focusWidget().visibleRegion().isEmpty()
        qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Tab)
    assert reached[4:8] == ["Answers", "Specialists", "Speech", "Text readers"]
    listed = sorted(CATALOGUE, key=lambda entry: {"chat": 0, "speech": 2, "text": 3}.get(entry.task, 1))
    assert reached[8:-2] == [f"Get {entry.title}" for entry in listed]
    click(qtbot, page.jumps["speech"])
    assert window.focusWidget().accessibleName() == "Get Whisper Base"
    assert not window.focusWidget().visibleRegion().isEmpty()
    qtbot.keyClick(window.focusWidget(), Qt.Key.Key_Escape)
    assert window.welcome.isVisible()
    assert not hub.requests


def test_get_pause_resume_switch_and_remove(qtbot, open_window, until, answer, hub, tiny, tmp_path):
    hub.add("HuggingFaceTB/SmolVLM-256M-Instruct")
    hold, window = hub.hold(), open_window(tiny)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    type_question(qtbot, window, "What?")
    first = finished(qtbot, window)

    card = page_of(window, until).cards["smolvlm-256m"]
    click(qtbot, card.main_button)
    until(lambda: hold.reached.is_set() and list(paths.models().rglob("model*.part")))
    click(qtbot, card.main_button)
    until(lambda: card.main_button.text() == "Resume")
    hold.release()
    click(qtbot, card.main_button)
    until(lambda: card.main_button.text() == "Use")
    click(qtbot, card.main_button)
    until(lambda: "starts here" in words(window.chat_panel))
    type_question(qtbot, window, "What?")
    second = finished(qtbot, window)
    assert (second.model, second._prompt) == ("smolvlm-256m", first._prompt)  # the picture, and no earlier turn
    assert load_settings().model == "smolvlm-256m"

    page_of(window, until)
    until(lambda: card.badge.text() == "In use")
    answer(press="Cancel")
    click(qtbot, card.remove_button)
    assert not window.library.is_working
    answer(press="Remove")
    click(qtbot, card.remove_button)
    until(lambda: card.main_button.text() == "Get")
    assert not files_of(paths.models()) and not engines()
    click(qtbot, window.models.buttons["back"])
    assert window.welcome.isVisible()


def test_fine_tunes_are_added_by_address_and_by_folder(qtbot, open_window, until, answer, hub, tiny, tmp_path):
    hub.add("owner/Tuned")
    window = open_window("smolvlm-500m")
    page = page_of(window, until)
    answer("https://huggingface.co/owner/Tuned/tree/main", "Download")
    click(qtbot, page.buttons["add_hub_id"])
    until(lambda: "owner--tuned" in page.cards and page.cards["owner--tuned"].main_button.text() == "Use")

    answer(unsupported(tmp_path / "other"))
    click(qtbot, page.buttons["add_folder"])
    until(lambda: "not supported" in window.banner_text.text())
    answer(tiny)
    click(qtbot, page.buttons["add_folder"])
    key = store.locate(tiny).key
    until(lambda: key in page.cards)
    assert load_settings().added == ("owner/Tuned", str(tiny))
    answer(press="Remove")
    click(qtbot, page.cards[key].remove_button)
    until(lambda: key not in page.cards)
    assert (tiny / "model.safetensors").exists()


def test_import_replace_export_and_move_under_a_conversation(qtbot, open_window, until, answer, model_file, tmp_path):
    importing.import_model(model_file, Cancel(), unreported)
    newer = files_of(retrained(tmp_path / "newer"))
    window = open_window(CARRIED)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    until(lambda: window.image_panel.pictures)
    answer(press="Replace")
    drop(window, write(tmp_path / "newer.vlm", newer))
    until(lambda: "was imported" in window.banner_text.text())

    page = page_of(window, until)
    until(lambda: KEY in page.cards and not page.cards[KEY].export_button.visibleRegion().isEmpty())
    answer(tmp_path / "out")
    click(qtbot, page.cards[KEY].export_button)
    until(lambda: "Exported" in window.banner_text.text())
    assert newer["model.safetensors"] in (tmp_path / "out.vlm").read_bytes()

    (tmp_path / "drive").mkdir()
    answer(tmp_path / "drive")
    click(qtbot, page.buttons["move"])
    until(lambda: str(tmp_path / "drive") in page.where.text())
    click(qtbot, page.buttons["back"])
    type_question(qtbot, window, "What?")
    assert finished(qtbot, window).tiles == 1
    assert window.model_controller.model._supervisor.selector.bundle.folder == tmp_path / "drive" / "models" / KEY


def test_a_waiting_import_freezes_nothing_and_can_be_cancelled(qtbot, open_window, until, answer, model_file):
    window = open_window("smolvlm-500m")
    with locked(paths.lock(KEY), Cancel(), unreported):
        sheet = first_run_sheet(qtbot, window)
        answer(model_file)
        click(qtbot, sheet.import_button)
        until(lambda: "Waiting" in window.job.text.text())
        click(qtbot, window.job.cancel_button)
        until(window.job.isHidden)
    assert not window.banner_text.isVisible() and not store.locate(CARRIED).is_installed


class Browser(QObject):
    def __init__(self):
        super().__init__()
        self.opened = []

    @Slot(QUrl)
    def show(self, url):
        self.opened.append(url.toString())


@pytest.fixture
def browser(qapp):
    QDesktopServices.setUrlHandler("https", stand_in := Browser(), "show")
    yield stand_in
    QDesktopServices.unsetUrlHandler("https")


def test_the_gate_is_passed_step_by_step(qtbot, open_window, until, gate, browser, home):  # noqa: F811
    def dialog_saying(text):
        until(lambda: any(text in words(each) for each in window.findChildren(GateDialog)))
        return next(each for each in window.findChildren(GateDialog) if each.isVisible())

    def paste(dialog, token):
        assert dialog.field.echoMode() == QLineEdit.EchoMode.Password
        dialog.activateWindow()
        dialog.field.setFocus()
        until(dialog.field.hasFocus)
        qtbot.keyClicks(dialog.field, token)
        dialog.licence_button.setDefault(True)  # as it can be left, having had the focus first
        qtbot.keyClick(dialog.field, Qt.Key.Key_Return)

    gate.add("google/paligemma2-3b-mix-224", token=ACCEPTED)
    window = open_window("smolvlm-500m")
    card = page_of(window, until).cards["paligemma2-3b-224"]
    click(qtbot, card.main_button)
    dialog = dialog_saying("needs its licence accepted")
    click(qtbot, dialog.licence_button)
    assert browser.opened == ["https://huggingface.co/google/paligemma2-3b-mix-224"]
    paste(dialog, "two words")
    paste(dialog_saying("not an access token"), UNKNOWN)
    paste(dialog_saying("does not know"), UNACCEPTED)
    paste(dialog_saying("has not accepted"), ACCEPTED)
    until(lambda: card.main_button.text() == "Use")

    click(qtbot, window.models.buttons["token"])
    click(qtbot, dialog_saying("Your Hugging Face").forget_button)
    until(lambda: huggingface_hub.get_token() is None)
    window.close()
    assert not any(ACCEPTED.encode() in data for data in files_of(home).values())


def test_a_start_without_the_drive_asks_and_one_without_the_chosen_model_takes_another(answer, model_file, tmp_path):
    importing.import_model(model_file, Cancel(), unreported)
    drive = storage.move_storage(tmp_path / "drive", Cancel(), unreported)
    save_settings(model=str(tmp_path / "a folder that has gone"))
    assert remembered_place().name == CARRIED
    shutil.rmtree(drive)
    answer(press="Quit")
    assert not find_storage()
    answer(press="Go on without")
    assert find_storage()
    assert remembered_place().folder == paths.home() / "models" / "smolvlm-500m"


def test_a_switch_to_another_family_keeps_the_picture(qtbot, open_window, until, tiny, tmp_path):
    other = store.locate(write_model("paligemma2", tmp_path / "other"))
    window = open_window(tiny)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    type_question(qtbot, window, "What?")
    window.model_actions.use(other)  # in the middle of the answer
    until(lambda: "starts here" in words(window.chat_panel))
    type_question(qtbot, window, "And now?")
    answered = finished(qtbot, window)
    assert (answered.model, answered.tiles, len(engines())) == (other.name, 1, 1)


def test_a_specialist_is_marked_and_cannot_be_chosen(qtbot, open_window, until, hub, detector_bundle):  # noqa: F811
    shutil.copytree(detector_bundle.folder, paths.model(DETECTOR))
    assert remembered_place().name == "smolvlm-500m"
    window = open_window("smolvlm-500m")
    click(qtbot, window.toolbar.buttons["models"])
    until(lambda: len(window.models.cards) == len(CATALOGUE))
    card = window.models.cards[DETECTOR]
    assert card in window.models._cards_of("") and card.main_button.text() == "Check files"
    with qtbot.waitSignal(window.library.got) as got:
        card.main_button.click()
    assert got.args[1] is None and window.models.isVisible() and not hub.requests
    assert remembered_place().name == "smolvlm-500m"


def test_the_model_is_exported_as_onnx_and_published_privately(
    qtbot, open_window, until, hub, tiny, tmp_path, monkeypatch
):
    def dialog():
        qtbot.keySequence(window, "Ctrl+Shift+F2")
        return dialog_of(qtbot)

    monkeypatch.setenv("HF_TOKEN", hub.write_token)
    monkeypatch.setattr("desktop_vlm.ui.widgets.dialogs.choose_folder", lambda *_: tmp_path / "out")
    window = open_window(tiny)
    click(qtbot, dialog().folder_button)
    until(lambda: "was exported" in window.banner_text.text() and not window.library.is_working)
    assert list((tmp_path / "out" / "onnx").glob("*.onnx")) and not hub.requests

    window.activateWindow()
    until(window.isActiveWindow)
    qtbot.keyClicks((second := dialog()).hub_id, "me/tiny-onnx")
    click(qtbot, second.publish_button)
    until(lambda: f"Published at {hub.url}/me/tiny-onnx" in window.banner_text.text())
    assert hub.private == {"me/tiny-onnx"} and "README.md" in hub.files("me/tiny-onnx")
