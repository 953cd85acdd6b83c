"""Getting text readers in the real window."""

from desktop_vlm.cancel import Cancel
from desktop_vlm.models import readers, store
from desktop_vlm.settings import load_settings
from desktop_vlm.ui.widgets import dialogs
from tests.support import tiny_reader
from tests.support.hub import LISTING
from tests.support.window import PATIENCE, click, first_run_sheet
from tests.ui.test_settings_dialog import open_settings

MODEL_ID = "HuggingFaceTB/SmolVLM-500M-Instruct"


def test_the_first_run_counts_the_reader_in_and_gets_it(qtbot, hub, open_window, tmp_path):
    hub.add(MODEL_ID)
    tiny_reader.publish(hub, tmp_path / "published")
    window = open_window("smolvlm-500m")
    sheet = first_run_sheet(qtbot, window)
    assert "1.05 GB" in sheet.button.text()  # 1,018.6 MB and 31.2
    click(qtbot, sheet.button)
    qtbot.waitUntil(lambda: window.chat_panel.isVisible() and window.library.readers == ["latin"], timeout=PATIENCE)


def test_a_withheld_reader_leaves_the_model_usable_and_one_call_gets_it_later(qtbot, hub, open_window, tmp_path):
    hub.add(MODEL_ID)
    hub.fail(None, 403, name=LISTING)
    window = open_window("smolvlm-500m")
    click(qtbot, first_run_sheet(qtbot, window).button)
    qtbot.waitUntil(window.chat_panel.isVisible, timeout=PATIENCE)
    assert window.banner_text.isVisible() and "text reader could not be fetched" in window.banner_text.text()

    tiny_reader.publish(hub, tmp_path / "published")
    with qtbot.waitSignal(window.library.readers_changed, timeout=PATIENCE):
        window.model_actions.get_reader()
    assert window.library.readers == ["latin"]


def test_a_script_is_chosen_and_got_in_settings(qtbot, hub, open_window, tmp_path):
    tiny_reader.publish(hub, tmp_path / "published", "greek")
    store.get("ppocr", Cancel())
    hub.requests.clear()
    _, page = open_settings(qtbot, open_window("smolvlm-500m"), "reading")
    qtbot.waitUntil(lambda: page.script.findText("Greek (8 MB download)") > 0)
    assert not page.get_button.isVisible()
    qtbot.keyClicks(page.script, "Gr")
    assert load_settings().script == "greek" and not hub.requests

    hub.fail(403, name=LISTING)
    click(qtbot, page.get_button)
    qtbot.waitUntil(lambda: "refused access" in page.script.accessibleDescription(), timeout=PATIENCE)
    click(qtbot, page.get_button)
    qtbot.waitUntil(lambda: page.script.currentText() == "Greek", timeout=PATIENCE)
    assert [entry.script for entry in readers.installed()] == ["latin", "greek"]
    assert not page.get_button.isVisible() and page.script.hasFocus()


def test_the_publishers_folder_is_imported_from_the_models_page(qtbot, open_window, tmp_path, monkeypatch):
    for hub_id in (tiny_reader.DETECTOR, tiny_reader.RECOGNISER):
        tiny_reader.write(tmp_path / "stick", hub_id)
    monkeypatch.setattr(dialogs, "choose_folder", lambda *_: tmp_path / "stick")
    window = open_window("smolvlm-500m")
    window.show_models()
    click(qtbot, window.models.buttons["add_folder"])
    qtbot.waitUntil(lambda: "ppocr" in window.models.cards and window.library.readers == ["latin"], timeout=PATIENCE)
    qtbot.waitUntil(window.models.cards["ppocr"].export_button.isVisible)
    assert not window.model_controller.is_wanted and not load_settings().added
