"""Using the window's folder pages as a person does."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton

from desktop_vlm.folders import jobs
from desktop_vlm.history.database import Database
from tests.support.window import drop


def set_up(qtbot, window, folder, count):
    setup = window.folders.setup
    drop(window, folder)
    qtbot.waitUntil(lambda: setup.isVisible() and setup.count.text() == count)
    return setup


def listed(qtbot, review, names):
    """Wait until just these pictures are on show, in this order."""

    def check():
        rows = map(review.results_model.row, range(len(review.results_model.pictures)))
        assert [row and row.name for row in rows] == names

    qtbot.waitUntil(check)


def stored():
    """The newest job's texts by file name, read from the disk as another process would."""
    with Database() as database:
        rows = jobs.listed(database)[0].job.results.each()
        return {row.path.name: tuple(cell and cell.text for cell in row.cells) for row in rows}


def dialog_of(qtbot):
    qtbot.waitUntil(lambda: QApplication.activeModalWidget() is not None)
    return QApplication.activeModalWidget()


def when_asked(act):
    """Do this to the next dialog, which will be blocking the test."""

    def look():
        act(dialog) if (dialog := QApplication.activeModalWidget()) else QTimer.singleShot(10, look)

    QTimer.singleShot(0, look)


def answer_dialog(text):
    when_asked(lambda dialog: next(each for each in dialog.findChildren(QPushButton) if each.text() == text).click())


def save_as(file):
    def choose(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(file))
        dialog.accept()

    QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    when_asked(choose)
