"""The settings dialog, in the real window."""

from unittest.mock import Mock

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication, QPalette

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.history import conversations
from desktop_vlm.models import store
from desktop_vlm.settings import Settings, load_settings, save_settings
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.settings.dialog import SettingsDialog
from desktop_vlm.ui.settings.form import Number
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.system import log
from desktop_vlm.wording import size
from tests.support import pictures
from tests.support.folder_window import answer_dialog
from tests.support.window import PATIENCE, click, drop, finished, type_question


def activate(qtbot, window):
    """There is no window manager to do it."""
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)


def open_settings(qtbot, window, page):
    activate(qtbot, window)
    qtbot.keyClick(window, Qt.Key.Key_Comma, Qt.KeyboardModifier.ControlModifier)
    (dialog,) = (each for each in window.findChildren(SettingsDialog) if each.isVisible())
    activate(qtbot, dialog)
    dialog.show_page(getattr(dialog, page))
    return dialog, getattr(dialog, page)


def retype(qtbot, number, text):
    number.setFocus()
    number.selectAll()
    qtbot.keyClicks(number, text)


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_devices_are_shown_checked_and_switched_in_mid_conversation(qtbot, fault_injector, open_window, tiny, tmp_path):
    window = open_window(tiny)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    type_question(qtbot, window, "One?")
    first = finished(qtbot, window)
    assert window.model_controller.choice.precision == "int8"

    dialog, page = open_settings(qtbot, window, "devices")
    qtbot.waitUntil(lambda: "no Intel NPU" in page.rows["openvino:npu"].state.text(), timeout=PATIENCE)
    assert not page.rows["openvino:npu"].radio.isEnabled()
    click(qtbot, page.check_button)
    qtbot.waitUntil(lambda: "tokens/s" in page.rows["openvino:gpu"].pace.text(), timeout=PATIENCE)
    assert page.rows["openvino:gpu"].state.text().startswith("In use  ·  Pretend Graphics")
    qtbot.mouseClick(page.rows["openvino"].radio, Qt.MouseButton.LeftButton, pos=QPoint(8, 10))
    dialog.accept()

    qtbot.waitUntil(lambda: window.model_controller.choice.device == "openvino", timeout=PATIENCE)
    type_question(qtbot, window, "Two?")
    second = finished(qtbot, window)
    assert (second.device, load_settings().device) == ("openvino", "openvino")
    assert second._prompt[: first.prompt_tokens] == first._prompt


def test_a_precision_is_chosen_among_those_of_the_device(qtbot, open_window, tiny, tmp_path):
    save_settings(device="cpu", precision=" F32")
    controller = (window := open_window(tiny)).model_controller
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    type_question(qtbot, window, "One?")
    finished(qtbot, window)
    assert controller.choice.precision == "f32"

    dialog, page = open_settings(qtbot, window, "devices")
    listed = [page.precision.itemText(place).split(":")[0] for place in range(page.precision.count())]
    assert (listed, page.precision.value) == (["Automatic", "f32", "int8", "int4"], "f32")
    qtbot.keyClick(page.precision, Qt.Key.Key_Down)
    qtbot.waitUntil(lambda: page.rows["cpu"].state.text().endswith("int8"), timeout=PATIENCE)
    assert controller.choice.precision == load_settings().precision == "int8"
    dialog.accept()


def test_a_precision_that_the_device_does_not_run_gives_way(qtbot, open_window):
    for stored, used in (("f16", "auto"), ("double", "auto"), (8, "auto"), ("int4", "int4")):
        save_settings(device="cpu", precision=stored)
        assert ModelController(store.locate("smolvlm-500m"), owner := Preferences(), owner).precision == used

    save_settings(device="openvino", precision="f16")
    dialog, page = open_settings(qtbot, open_window("smolvlm-500m"), "devices")
    assert page.precision.value == "f16"
    page.rows["cpu"].radio.click()
    assert page.precision.value == load_settings().precision == "auto"
    dialog.accept()


def test_a_saved_device_that_has_gone_is_explained(qtbot, fault_injector, open_window, tiny):
    save_settings(device="openvino:npu")
    window = open_window(tiny)
    qtbot.waitUntil(window.banner_text.isVisible, timeout=PATIENCE)
    assert "no Intel NPU" in window.banner_text.text()
    assert "Settings" in window.banner_text.text()
    assert window.chat_panel.isVisible()


def test_each_control_shows_its_setting_and_changes_it(qtbot, open_window):
    save_settings(detail="low", max_tokens=100, rest_minutes=7, hotkey="")
    window = open_window("smolvlm-500m")
    dialog, answers = open_settings(qtbot, window, "answers")
    assert (answers.model.currentText(), answers.detail.value, answers.length.value()) == ("None yet", "low", 100)
    assert dialog.power.rest.currentText() == "After 7 minutes"
    click(qtbot, answers.reset_button)
    assert (answers.detail.value, answers.length.value(), load_settings().max_tokens) == ("auto", 512, 512)

    dialog.look.theme.setCurrentText("Dark")
    assert QGuiApplication.palette().color(QPalette.ColorRole.Base).lightness() < 60
    dialog.look.theme.setCurrentText("As the system")
    qtbot.keyClick(dialog.look.keys, Qt.Key.Key_A)
    assert (load_settings().hotkey, "Backspace" in dialog.look.keys.accessibleDescription()) == ("", False)
    qtbot.keyClick(
        dialog.look.keys, Qt.Key.Key_W, Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier
    )
    window.preferences.change(speaks=True)
    assert dialog.look.speaks.isChecked()
    dialog.power.rest.setCurrentText("Never")
    for tick in (dialog.power.battery, dialog.storage.private):
        qtbot.keyClick(tick, Qt.Key.Key_Space)
    answers.detail.choose("high")
    retype(qtbot, answers.temperature, "1")
    retype(qtbot, answers.length, "64")
    qtbot.keyClick(answers.length, Qt.Key.Key_Escape)  # with the number still being typed
    ticks = {"speaks": True, "is_private": True, "pauses_on_battery": True}
    expected = Settings(detail="high", max_tokens=64, temperature=1, hotkey="Ctrl+Alt+W", rest_minutes=0, **ticks)
    assert load_settings() == window.preferences.current == expected


def test_tab_goes_down_each_page_and_then_to_close(qtbot, open_window):
    dialog, answers = open_settings(qtbot, open_window("smolvlm-500m"), "answers")
    look, storage = dialog.look, dialog.storage
    numbers = (answers.length, answers.checked, answers.instructions, answers.published)
    numbers += (*answers.findChildren(Number)[1:],)
    for page, controls in (
        (answers, [answers.model, answers.models_button, answers.detail, *numbers, answers.reset_button]),
        (look, [look.theme, look.keys, look.speaks, look.voice_button]),
        (storage, [storage.private, *(row.button for row in storage.rows.values())]),
    ):
        dialog.show_page(page)
        dialog.tabs.setFocus()
        for control in (*controls, dialog.close_button):
            qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Tab)
            assert dialog.focusWidget() is control


def test_damaged_settings_are_told_of(open_window, home):
    home.mkdir()
    (home / "settings.json").write_text('{"is_private": true,}')
    assert "private mode is off" in open_window("smolvlm-500m").banner_text.text()


def test_a_model_is_chosen_and_each_kind_of_storage_is_cleared_alone(qtbot, open_window, hub, tmp_path):
    for name in ("owner/first", "owner/second"):
        hub.add(name)
        store.get(name, Cancel())
    log.Log().write("an entry")
    paths.index().mkdir(parents=True)
    (paths.index() / "vectors").write_bytes(bytes(5000))
    window = open_window("owner/first")
    dialog, answers = open_settings(qtbot, window, "answers")
    qtbot.waitUntil(lambda: answers.model.count() == 2)
    qtbot.keyClick(answers.model, Qt.Key.Key_Down)
    retype(qtbot, answers.length, "2")
    dialog.accept()
    assert window.model_controller.place.name == load_settings().model == "owner/second"
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    type_question(qtbot, window, "One?")
    assert finished(qtbot, window).new_tokens == 2
    qtbot.waitUntil(lambda: not window.model_controller.task_queue.is_busy, timeout=PATIENCE)

    dialog, page = open_settings(qtbot, window, "storage")
    graphs = paths.cache() / "graphs"
    qtbot.waitUntil(lambda: all(row.used for row in page.rows.values()) and bool(page._downloaded))
    models = sum(file.stat().st_size for file in files_in(paths.models()))
    assert page.rows["models"].size_label.text() == size(models)

    def clear(kind):
        page.message.clear()
        click(qtbot, page.rows[kind].button)
        qtbot.waitUntil(lambda: page.message.text().endswith("was freed."), timeout=PATIENCE)

    clear("index")
    assert not files_in(paths.index())
    clear("log")
    assert not log.files()
    assert files_in(paths.features())
    clear("features")
    assert not files_in(paths.features())
    answer_dialog("Remove")
    clear("models")
    assert store.installed_hub_ids() == ["owner/second"]
    assert list(graphs.rglob("*.onnx"))
    clear("graphs")
    assert not list(graphs.rglob("*.onnx"))
    assert conversations.bytes_used(window.history_controller.database)
    dialog.accept()
    type_question(qtbot, window, "Two?")
    assert finished(qtbot, window).new_tokens == 2

    dialog, page = open_settings(qtbot, window, "storage")
    qtbot.waitUntil(lambda: page.rows["history"].used > 0)
    answer_dialog("Delete")
    clear("history")
    qtbot.waitUntil(lambda: page.rows["history"].size_label.text() == "Empty")
    assert not window.chat_panel.transcript.exchanges


def test_the_voice_page_names_downloads_and_keeps_a_microphone_that_is_unplugged(qtbot, open_window):
    save_settings(microphone="abc")
    dialog, page = open_settings(qtbot, window := open_window("smolvlm-500m"), "voice")
    qtbot.waitUntil(lambda: page.model.currentText() == "Whisper Base (293 MB download)", timeout=PATIENCE)
    assert (page.microphone.currentText(), page.get_button.accessibleName()) == (
        "One that is unplugged",
        "Get Whisper Base",
    )
    page.model.choose("whisper-tiny")
    page.microphone.choose("")
    assert (window.preferences.current.speech_model, window.preferences.current.microphone) == ("whisper-tiny", "")
    dialog.close()


def test_instructions_and_sampling_reach_the_model(qtbot, open_window, tiny, tmp_path, monkeypatch):
    save_settings(max_tokens=2, device="cpu", beams=2, repetition_penalty=1.3, is_checked=False)
    dialog, page = open_settings(qtbot, window := open_window(tiny), "answers")
    qtbot.keyClicks(page.instructions, "Be brief.")
    dialog.close()
    monkeypatch.setattr(window.model_controller, "ask", ask := Mock(wraps=window.model_controller.ask))
    window.open_pictures([pictures.saved(pictures.noise(), tmp_path / "a.png")])
    type_question(qtbot, window, "What?")
    assert finished(qtbot, window).new_tokens
    (system, _), options, _ = ask.call_args.args
    assert (system.role, system.text, options.is_checked) == ("system", "Be brief.", False)
    assert (options.sampling.beams, options.sampling.repetition_penalty) == (2, 1.3)
    assert "temperature" in options.sampling.unset and "repetition_penalty" not in options.sampling.unset
