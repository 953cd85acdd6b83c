from PySide6.QtCore import QPoint, Qt

from desktop_vlm.settings import load_settings, save_settings
from desktop_vlm.ui.devices_dialog import DevicesDialog
from tests.support import pictures
from tests.support.window import PATIENCE, click, drop, finished, type_question


def test_devices_are_shown_checked_and_switched_in_mid_conversation(qtbot, rig, open_window, tiny, tmp_path):
    window = open_window(tiny)
    drop(window, pictures.saved(pictures.noise(), tmp_path / "a.png"))
    type_question(qtbot, window, "One?")
    first = finished(qtbot, window)
    assert window.status.where.text().endswith("CPU, int8")

    qtbot.keyClick(window.conversation.box, Qt.Key.Key_Comma, Qt.KeyboardModifier.ControlModifier)
    dialog = window.findChild(DevicesDialog)
    qtbot.waitUntil(lambda: "no Intel NPU" in dialog.rows["openvino:npu"].state.text(), timeout=PATIENCE)
    assert not dialog.rows["openvino:npu"].radio.isEnabled()
    click(qtbot, dialog.check_button)
    qtbot.waitUntil(lambda: "tokens/s" in dialog.rows["openvino:gpu"].pace.text(), timeout=PATIENCE)
    assert dialog.rows["openvino:gpu"].state.text().startswith("In use  ·  Pretend Graphics")
    qtbot.mouseClick(dialog.rows["openvino"].radio, Qt.MouseButton.LeftButton, pos=QPoint(8, 10))
    dialog.accept()

    qtbot.waitUntil(lambda: window.status.where.text().endswith("CPU (OpenVINO), int8"), timeout=PATIENCE)
    type_question(qtbot, window, "Two?")
    second = finished(qtbot, window)
    assert (second.device, load_settings().device) == ("openvino", "openvino")
    assert second._prompt[: first.prompt_tokens] == first._prompt


def test_a_saved_device_that_has_gone_is_explained(qtbot, rig, open_window, tiny):
    save_settings(device="openvino:npu")
    window = open_window(tiny)
    qtbot.waitUntil(window.complaint.isVisible, timeout=PATIENCE)
    assert "no Intel NPU" in window.complaint.text()
    assert "Settings" in window.complaint.text()
    assert window.conversation.isVisible()
