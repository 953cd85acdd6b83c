"""Retake the screenshots with the real window and the models that fetch_models.py has put in the home.

    xvfb-run -s "-screen 0 1400x900x24" .venv/bin/python scripts/screenshots.py

For 200%, set QT_SCALE_FACTOR=2 and double the screen. They are set in Inter, if it is installed.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from drawings import draw_into, draw_letter, draw_street, draw_timetable
from PIL import ImageQt
from PySide6.QtCore import QRectF
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication, QLabel, QWidget

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import CATALOGUE, DEFAULT_MODEL
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.write_dialog import WriteDialog
from desktop_vlm.ui.help.samples import SAMPLES, sample_folder
from desktop_vlm.ui.settings.dialog import SettingsDialog
from desktop_vlm.ui.widgets.theme import apply_theme
from desktop_vlm.ui.window.app import GarbageCollector
from desktop_vlm.ui.window.main_window import Window

DOCS = Path(__file__).resolve().parents[1] / "docs"
_PATIENCE_S = 600


def wait(until: Callable[[], object]) -> None:
    end = time.monotonic() + _PATIENCE_S
    while not until():
        if time.monotonic() > end:
            raise TimeoutError("the window never got there")
        QApplication.processEvents()
        time.sleep(0.01)


def settle(seconds: float = 1) -> None:
    end = time.monotonic() + seconds
    wait(lambda: time.monotonic() > end)


@dataclass(frozen=True)
class Session:
    window: Window
    scratch: Path
    out: Path
    has_every_theme: bool

    def open_job(self, job: str, folder: Path) -> ReviewPage:
        """And run it to its end."""
        setup, review = self.window.folders.setup, self.window.folders.review
        self.window.show_folders([folder], job)
        wait(setup.start_button.isEnabled)
        setup.start_button.click()
        wait(lambda: review.isVisible() and review.progress.text().startswith("Finished"))
        settle()
        return review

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

    def save(self, name: str, widget: QWidget | None = None, theme: str = "light") -> None:
        shown = widget or self.window
        for each in ("light", "dark", "contrast") if self.has_every_theme else (theme,):
            apply_theme(each)
            settle()
            for label in shown.findChildren(QLabel):  # this computer's folders are nobody's business
                if str(self.scratch) in label.text():
                    label.setText(label.text().replace(str(self.scratch), "…"))
            image = ImageQt.fromqimage(shown.grab().toImage()).convert("RGB")
            file = self.out / (f"{name}-{each}.png" if self.has_every_theme else f"{name}.png")
            image.save(file, optimize=True)
        apply_theme("light")


def welcome(session: Session) -> None:
    """With an empty home."""
    window = session.window
    session.save("welcome")
    window.welcome.cards["ask"].click()
    wait(lambda: window.first_run.sheet)
    assert window.first_run.sheet
    session.save("first-run", window.first_run.sheet)
    window.first_run.sheet.reject()


def models(session: Session) -> None:
    session.window.show_models()
    wait(lambda: len(session.window.models.cards) >= len(CATALOGUE))
    settle()
    session.save("models-page")
    session.window.models.buttons["back"].click()


def conversation(session: Session) -> None:
    session.open(SAMPLES[0].file)
    session.ask("")
    for suggestion in session.window.chat_panel.suggestions.buttons[:2]:
        suggestion.click()
        wait(lambda: not session.window.chat_panel.is_answering)
    session.save("window")


def voice(session: Session) -> None:
    """There is no microphone on a virtual screen, so the bar is only put into the state that it has with one."""
    panel = session.window.chat_panel
    session.open(SAMPLES[1].file)
    panel.suggestions.offer(())
    session.ask(*SAMPLES[1].questions[:2])
    panel.composer.listening_bar.show_listening("Listening. Let go of F2 to ask.")
    for loudness in (0.1, 0.3, 0.7, 0.9, 0.6, 0.3, 0.5, 0.8, 1, 0.7, 0.4, 0.2, 0.6, 0.8, 0.5, 0.3):
        panel.composer.listening_bar.show_loudness(loudness)
    panel.composer.show_listening(True)
    session.save("voice")
    panel.composer.show_listening(False)
    panel.composer.listening_bar.hide()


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
    bar = session.window.workspace.where_bar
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
    session.window.preferences.change(shows_history=True)
    session.save("history", theme="dark")
    session.window.preferences.change(shows_history=False)


def settings(session: Session) -> None:
    dialog = SettingsDialog(session.window, session.window)
    dialog.show()
    dialog.show_page(dialog.devices)
    wait(lambda: any(row.state.text().startswith("In use") for row in dialog.devices.rows.values()))
    dialog.devices.check_button.click()
    wait(lambda: bool(dialog.devices.rows["cpu"].pace.text()))
    session.save("settings", dialog)
    dialog.close()


def captions(session: Session) -> None:
    window, folder = session.window, sample_folder("captions")
    (folder / "apple.txt").write_text("apple, red, leaf, flat colours, drawing")
    (folder / "car.txt").write_text("car, red, road, side view, flat colours, drawing")
    window.show_folders([folder], "captions")
    wait(window.folders.setup.start_button.isEnabled)
    session.save("jobs")
    review = session.open_job("captions", folder)
    review.grid.go_to(2)
    session.save("workbench")
    review.buttons["write"].click()
    wait(lambda: window.findChild(WriteDialog))
    for dialog in window.findChildren(WriteDialog):
        wait(dialog.write_button.isEnabled)
        session.save("write", dialog)
        dialog.reject()


def photos(session: Session) -> None:
    draw_into(folder := session.scratch / "Harbour trip")
    draw_street(folder / "street.png")
    shutil.copy(SAMPLES[0].file, folder)
    review = session.open_job("photos", folder)
    for place, stars in ((1, 4), (5, 5), (2, 3), (10, 4)):
        review.grid.go_to(place)
        session.window.folders.photos.give_stars(stars)
    wait(lambda: not session.window.folders.photos.status.isVisible())
    session.save("library", theme="dark")


def receipts(session: Session) -> None:
    review = session.open_job("receipts", sample_folder("receipts"))
    review.go_to(review.results_model.pictures[1], 2)
    settle(2)
    session.save("receipts")


def main(scratch: Path) -> None:
    chats = (models, conversation, voice, region, evidence, where, pair, history, settings)
    scenes = {scene.__name__: scene for scene in (*chats, captions, photos, receipts)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", nargs="?", type=Path, default=DOCS)
    parser.add_argument("--only", action="append", choices=["welcome", *scenes])
    parser.add_argument("--themes", action="store_true", help="take each in light, dark and high contrast")
    options = parser.parse_args()
    store.get(DEFAULT_MODEL, Cancel())
    fetched = paths.models()
    os.environ["DESKTOP_VLM_HOME"] = str(scratch)
    os.environ.pop("DESKTOP_VLM_HISTORY", None)
    GarbageCollector(app := QApplication([]))
    app.setFont(QFont("Inter", 10))
    session = Session(window := Window(store.locate(DEFAULT_MODEL)), scratch, options.out, options.themes)
    window.resize(1280, 800)
    window.show()
    if "welcome" in (options.only or ["welcome"]):
        welcome(session)
    shutil.rmtree(scratch / "models", ignore_errors=True)
    (scratch / "models").symlink_to(fetched)  # and none of the person's history, settings or caches
    window.model_actions.use(store.locate(DEFAULT_MODEL))
    wait(lambda: window.status.doing.text() == "Ready")
    for name, scene in scenes.items():
        if name in (options.only or scenes):
            scene(session)
    window.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
