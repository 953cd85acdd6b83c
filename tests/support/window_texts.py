"""A program that starts the real window, goes through its screens and dialogs, and prints all the text that they hold.

It is a program because the window's language is chosen before its modules are imported.

    python -m tests.support.window_texts MODEL FOLDER
"""

import json
import sys
import time
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QEvent, QObject, Qt, QTimer
from PySide6.QtGui import QDesktopServices
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QFileDialog,
    QMainWindow,
    QPushButton,
    QTabBar,
)

from desktop_vlm.cli.main import main
from desktop_vlm.models import store
from desktop_vlm.ui.window import app
from tests.support import pictures

PROPERTIES = (
    *("text", "title", "windowTitle", "toolTip", "placeholderText", "accessibleName", "accessibleDescription"),
    *("plainText", "prefix", "suffix", "specialValueText"),
)
ROLES = (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole, Qt.ItemDataRole.ToolTipRole)
seen = {"texts": {}, "dialogs": [], "answers": []}


def texts_of(widget):
    yield from (widget.property(name) for name in PROPERTIES)
    yield from (action.text() for action in widget.actions())
    if isinstance(widget, QTabBar):
        yield from map(widget.tabText, range(widget.count()))
    if isinstance(widget, QComboBox | QAbstractItemView) and (model := widget.model()):
        for column in range(8):
            if model.hasIndex(0, column):
                header = model.headerData(column, Qt.Orientation.Horizontal)
                yield from (header, *(model.index(row, column).data(role) for row in range(99) for role in ROLES))


def read():
    """Hidden widgets too. Of Qt's file dialog, only what is not a file's name."""
    for widget in QApplication.allWidgets():
        if isinstance(widget, QPushButton) or not any(isinstance(each, QFileDialog) for each in owners(widget)):
            for text in (*texts_of(widget), *(widget.nameFilters() if isinstance(widget, QFileDialog) else ())):
                if isinstance(text, str):
                    seen["texts"].setdefault(text, type(widget).__name__)


def owners(widget):
    while widget := widget.parentWidget():
        yield widget


class DialogCloser(QObject):
    """Reads each dialog as it opens, and turns it down, unless `is_paused`."""

    is_paused = False

    def eventFilter(self, watched, event):
        if event.type() == QEvent.Type.Show and isinstance(watched, QDialog):
            seen["dialogs"].append(type(watched).__name__)
            if not self.is_paused:
                QTimer.singleShot(0, watched, lambda: (read(), watched.reject()))
        return False


def until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end, f"line {sys._getframe(1).f_lineno} of window_texts.py"
        QApplication.processEvents()
        time.sleep(0.005)
    read()


def open_dialogs(window):
    """By every action that leads to one, whenever it was added."""
    menus = window.menus.all
    actions = [each for menu in menus.values() for each in menu.actions() if each.text().endswith("…")]
    for action in (*actions, *menus["help"].actions()):
        window.model_actions.act("back")  # to the conversation
        action.trigger()
        QTest.qWait(1)
        until(lambda: not QApplication.activeModalWidget())


def first_run(window, tiny, closer):
    closer.is_paused = True
    window.welcome.cards["ask"].click()
    until(lambda: window.first_run.sheet)
    window.first_run.sheet.button.click()  # which fails, being offline
    until(window.first_run.sheet.fault.isVisible)
    window.first_run.sheet.reject()
    closer.is_paused = False
    window.show_models()
    for action in ("add_hub_id", "add_folder", "token", "move"):
        window.model_actions.act(action)
        until(lambda: not QApplication.activeModalWidget())
    window.model_actions.use(store.locate(tiny))


def converse(window, folder):
    conversation = window.chat_panel
    window.open_pictures([str(folder / "3.png")])
    until(window.banner_text.isVisible)
    for name in ("2.png", "1.png"):
        window.open_pictures([str(folder / name)])
        until(lambda name=name: [each.picture.name[-5:] for each in window.image_panel.pictures] == [name])
        until(conversation.describe_button.isEnabled)
        conversation.describe()
        until(lambda: not conversation.is_answering)
        seen["answers"].append(conversation.transcript.exchanges[-1].question.answer.text)
    del seen["answers"][0]  # what is said of a blank picture is the app's own


def caption(window, folder, closer):
    folder_controller = window.folders
    window.show_folders([folder])
    until(lambda: "3" in folder_controller.setup.folder.count.text())
    folder_controller.setup.form.more_button.click()
    folder_controller.setup.form.questions.add()
    folder_controller.setup.form.styles.new_button.click()
    folder_controller.setup.start_button.click()
    review = folder_controller.review
    until(lambda: review.failures_button.isVisible() and not folder_controller.runner.job)
    until(lambda: all(row and row.cells[0].state for row in map(review.results_model.row, (1, 2))))
    seen["answers"].append(review.results_model.row(0).cells[0].text)
    review.show_view(review.table)
    review.replace_bar.begin()
    until(review.replace_bar.outcome.text)
    closer.is_paused = True
    review.buttons["write"].click()
    until(lambda: (dialog := QApplication.activeModalWidget()) and dialog.write_button.isEnabled())
    (dialog := QApplication.activeModalWidget()).write_button.click()
    until(lambda: dialog.changes.lines and not dialog._is_writing)
    dialog.reject()
    closer.is_paused = False
    until(review.buttons["undo"].isEnabled)
    review.buttons["undo"].click()
    window.show_folders()
    until(lambda: folder_controller.setup.recent.cards)


class ScriptedApp(QApplication):
    def exec(self):
        tiny, folder = sys.argv[1], Path(sys.argv[2])
        pictures.saved(pictures.disc(), folder / "1.png")
        pictures.saved(Image.new("RGB", (64, 64), "white"), folder / "2.png")
        (folder / "3.png").write_bytes(b"")
        self.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
        self.installEventFilter(closer := DialogCloser())
        window = next(each for each in self.topLevelWidgets() if isinstance(each, QMainWindow))
        try:
            first_run(window, tiny, closer)
            converse(window, folder)
            open_dialogs(window)
            caption(window, folder, closer)
        finally:
            window.close()
        print(json.dumps(seen))
        return 0


if __name__ == "__main__":
    app.QApplication, QDesktopServices.openUrl = ScriptedApp, lambda url: False
    sys.exit(main([]))
