"""Retake the screenshots with the real window and model: `xvfb-run -s "-screen 0 1400x900x24" … screenshots.py`."""

import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QColor, QImage, QPalette
from PySide6.QtWidgets import QApplication, QWidget

from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.ui.devices_dialog import DevicesDialog
from desktop_vlm.ui.window import Window

DOCS = Path(__file__).resolve().parents[1] / "docs"


def wait(until: Callable[[], bool]) -> None:
    while not until():
        QApplication.processEvents()
        time.sleep(0.01)


def save(window: QWidget, name: str) -> None:
    settled = time.monotonic() + 0.4
    wait(lambda: time.monotonic() > settled)
    window.grab().save(str(Path(sys.argv[1] if sys.argv[1:] else DOCS) / f"{name}.png"))


def main(scratch: Path) -> None:
    os.environ["DESKTOP_VLM_HOME"] = str(scratch)
    app = QApplication([])
    window = Window(store.locate(DEFAULT_MODEL))
    window.show()
    save(window, "first-run")
    window.welcome.button.click()
    wait(lambda: window.status.doing.text() == "Ready")

    window.models.where.clear()
    window.show_models()
    wait(lambda: str(scratch) in window.models.where.text())
    window.models.where.setText(window.models.where.text().replace(str(scratch), "…"))  # a scratch folder
    save(window, "models-page")
    window.models.buttons["back"].click()

    QImage(str(DOCS / "sample.svg")).save(str(scratch / "lighthouse.png"))
    window.open_pictures([str(scratch / "lighthouse.png")])
    conversation = window.conversation
    wait(lambda: conversation.describe_button.isEnabled() and window.status.doing.text().startswith("Looking"))
    wait(lambda: window.status.doing.text() == "Ready")
    conversation.describe()
    for question in ("What colours is the lighthouse?", "Is there a boat?"):
        wait(lambda: not conversation.is_answering)
        conversation.box.setPlainText(question)
        conversation.ask_button.click()
    wait(lambda: not conversation.is_answering)
    save(window, "window")
    light = app.palette()
    dark = QPalette(QColor("#33363b"), QColor("#2a2c30"))
    dark.setColor(QPalette.ColorRole.Base, QColor("#1e2023"))
    app.setPalette(dark)
    save(window, "window-dark")
    app.setPalette(light)
    settings = DevicesDialog(window.assistant, window)
    settings.show()
    wait(lambda: settings.rows["cpu"].state.text().startswith("In use"))
    settings.check_button.click()
    wait(lambda: bool(settings.rows["cpu"].pace.text()))
    for row in settings.rows.values():  # a cure names the home, which here is a scratch folder
        row.state.setText(row.state.text().replace(str(scratch), "…"))
    save(settings, "settings")
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
