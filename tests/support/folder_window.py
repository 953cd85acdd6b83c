"""Using the window's folder pages as a person does."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton

from desktop_vlm.folders import jobs
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history.database import Database
from tests.support.window import PATIENCE, drop


def set_up(qtbot, window, folder, count):
    setup = window.folders.setup
    drop(window, folder)
    qtbot.waitUntil(lambda: setup.isVisible() and setup.folder.count.text() == count)
    return setup


def open_folder(qtbot, window, folder, style="short"):
    """Its page, with no job running and its stars read."""
    window.show_folders()
    window.folders.open_folder(JobRequest((folder,), (Question.of_style(style),)))
    review = window.folders.review
    qtbot.waitUntil(lambda: review.current_row is not None and window.folders.photos.stars.is_read, timeout=PATIENCE)
    return review


def press_keys(qtbot, window, keys):
    """Such as "Shift+Right 4", each to whatever has the focus."""
    for each in keys.split():
        qtbot.keySequence(QApplication.activePopupWidget() or window.focusWidget(), each)


def choose(*titles):
    """In the menu that is open: an entry, or a submenu and then its entry."""
    opened = menu = QApplication.activePopupWidget()
    for title in titles:
        (action,) = (each for each in menu.actions() if each.text().partition("\t")[0] == title)
        menu = action.menu()
    opened.close()
    action.trigger()


def names(review, pictures=None):
    """Of these, or of all on show."""
    model = review.results_model
    return [row.path.name for row in model.job.results.rows(model.pictures if pictures is None else pictures)]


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
