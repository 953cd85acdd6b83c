"""Retake the screenshots with the real window and model: `xvfb-run -s "-screen 0 1400x900x24" … screenshots.py`."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from drawings import draw_into, draw_letter, draw_street, draw_timetable
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication, QWidget

from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL, DETECTOR
from desktop_vlm.ui.folders.write_dialog import WriteDialog
from desktop_vlm.ui.settings.dialog import SettingsDialog
from desktop_vlm.ui.window.main_window import Window
from tests.support import stand_in

DOCS = Path(__file__).resolve().parents[1] / "docs"


def wait(until: Callable[[], bool]) -> None:
    while not until():
        QApplication.processEvents()
        time.sleep(0.01)


@dataclass(frozen=True)
class Session:
    window: Window
    scratch: Path
    out: Path

    def open(self, file: Path, add: bool = False) -> None:
        self.window.open_pictures([str(file)], add)
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        wait(lambda: not self.window.chat_panel.opening and self.window.status.doing.text() == "Ready")
        wait(lambda: all(state.is_read for state in self.window.image_panel.visible_states()))

    def ask(self, *questions: str) -> None:
        """An empty one stands for Describe."""
        panel = self.window.chat_panel
        for question in questions:
            panel.box.put(question)
            (panel.ask_button if question else panel.describe_button).click()
            wait(lambda: not panel.is_answering and not panel.opening)  # evidence may turn the page

    def save(self, name: str, widget: QWidget | None = None, before: Callable[[], None] = lambda: None) -> None:
        painted = time.monotonic() + 1
        wait(lambda: time.monotonic() > painted)
        before()
        (widget or self.window).grab().save(str(self.out / f"{name}.png"))


def models(session: Session) -> None:
    window, scratch = session.window, str(session.scratch)
    (where := window.models.where).clear()
    window.show_models()
    wait(lambda: scratch in where.text())
    session.save("models-page", before=lambda: where.setText(where.text().replace(scratch, "…")))  # a scratch folder
    window.models.buttons["back"].click()


def conversation(session: Session) -> None:
    QImage(str(DOCS / "sample.svg")).save(str(file := session.scratch / "lighthouse.png"))
    session.open(file)
    session.ask("", "What colours is the lighthouse?", "Is there a boat?")
    session.save("window")


def region(session: Session) -> None:
    draw_timetable(file := session.scratch / "Harbour.pdf")
    session.open(file)
    session.window.image_panel.viewer.selection_box.area = QRectF(0.07, 0.69, 0.86, 0.2)
    session.window.image_panel.viewer.end_box(is_kept=True)
    session.wait_until_ready()
    session.window.chat_panel.act("text")
    wait(lambda: not session.window.chat_panel.is_answering)
    session.save("region")


def evidence(session: Session) -> None:
    draw_letter(file := session.scratch / "Clinic.pdf")
    session.open(file)
    session.ask("What is the date of my first visit?", "Which number do I ring to change the day?")
    session.wait_until_ready()
    session.save("evidence")


def where(session: Session) -> None:
    window, bar = session.window, session.window.workspace.where_bar
    window.offers.get(DETECTOR)
    wait(lambda: not window.library.is_working and not window.offers.is_missing(DETECTOR))
    draw_street(file := session.scratch / "street.png")
    session.open(file)
    session.ask("How many stop signs are there?", "What is the cat doing?")
    bar.begin()
    bar.field.setText("the stop sign")
    bar.show_button.click()
    wait(lambda: not bar.task_queue.is_busy)
    session.save("where")
    bar.leave()


def pair(session: Session) -> None:
    draw_into(drawings := session.scratch / "Drawings")
    session.open(drawings / "car.png")
    session.open(drawings / "house.png", add=True)
    session.ask("What is in the first picture, and what is in the second?")
    session.save("pair")


def history(session: Session) -> None:
    draw_into(drawings := session.scratch / "Drawings")
    for name in ("balloons", "snowman", "sign"):
        session.open(drawings / f"{name}.png")
        session.ask("")
    session.ask("What colour is the sign?")
    session.window.preferences.change(shows_history=True, theme="dark")
    session.save("history")
    session.window.preferences.change(shows_history=False, theme="system")


def settings(session: Session) -> None:
    dialog = SettingsDialog(session.window, session.window)
    dialog.show()
    dialog.show_page(dialog.devices)
    wait(lambda: any(row.state.text().startswith("In use") for row in dialog.devices.rows.values()))
    dialog.devices.check_button.click()
    wait(lambda: bool(dialog.devices.rows["cpu"].pace.text()))
    for row in dialog.devices.rows.values():  # a cure names the home, which here is a scratch folder
        row.state.setText(row.state.text().replace(str(session.scratch), "…"))
    session.save("settings", dialog)
    dialog.close()


def folder(session: Session) -> None:
    setup, review, drawings = session.window.folders.setup, session.window.folders.review, session.scratch / "Drawings"
    draw_into(drawings)
    (drawings / "apple.txt").write_text("A ripe apple.")
    (drawings / "sketches.xcf").touch()
    session.window.show_folders([drawings])
    setup.styles.main.choose("alt")
    setup.questions.add()
    setup.questions.rows[0].text.setText("Is the sun shining?")
    setup.questions.rows[0].kind.choose("yes/no")
    setup.start_button.click()
    wait(lambda: review.progress.text().startswith("Finished"))
    former = review.results_model.pictures
    review.filter_bar.order.choose(("doubt", False))
    wait(lambda: review.results_model.pictures is not former)
    review.grid.go_to(1)
    review.grid.edit_current()
    session.save("review")
    review.buttons["write"].click()
    wait(lambda: session.window.findChild(WriteDialog) is not None)
    for dialog in session.window.findChildren(WriteDialog):
        wait(dialog.write_button.isEnabled)
        session.save("write", dialog)
        dialog.reject()


def main(scratch: Path) -> None:
    scenes = {
        scene.__name__: scene
        for scene in (models, conversation, region, evidence, where, pair, history, settings, folder)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", nargs="?", type=Path, default=DOCS)
    parser.add_argument("--only", action="append", choices=list(scenes))
    options = parser.parse_args()
    os.environ["DESKTOP_VLM_HOME"] = str(scratch)
    os.environ.pop("DESKTOP_VLM_HISTORY", None)
    QApplication([])
    session = Session(window := Window(store.locate(DEFAULT_MODEL)), scratch, options.out)
    window.show()
    if not options.only:
        session.save("first-run")
    stand_in.get_reader()  # where the hub withholds the publisher's
    window.welcome.button.click()
    wait(lambda: window.status.doing.text() == "Ready")
    for name, scene in scenes.items():
        if name in (options.only or scenes):
            scene(session)
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
