"""Starting Qt and the window. The rest of `ui` is imported only once the language has been chosen."""

import gc
import os
import signal
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from PySide6.QtCore import (
    QAbstractEventDispatcher,
    QCoreApplication,
    QLibraryInfo,
    QLocale,
    QObject,
    Qt,
    QTimer,
    QTranslator,
    Slot,
)
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QApplication

from desktop_vlm import language, paths
from desktop_vlm.errors import Error, StorageError, StorageMissing
from desktop_vlm.language import tr
from desktop_vlm.settings import load_settings
from desktop_vlm.ui.system.instance import Instance
from desktop_vlm.version import TITLE, VERSION

# The text cursor stops blinking when nobody types. Qt's would wake the processor twice a second, all day.
BLINKING_MS = 8000
_THE_SYSTEMS = -1


class Caret(QObject):
    def __init__(self, app: QGuiApplication) -> None:
        super().__init__(app)
        self._timer = QTimer(self, singleShot=True, interval=BLINKING_MS)
        self._timer.timeout.connect(self._hold_still)
        app.focusObjectChanged.connect(self._blink)
        app.inputMethod().cursorRectangleChanged.connect(self._blink)

    def _blink(self) -> None:
        self._timer.start()
        QGuiApplication.styleHints().setCursorFlashTime(_THE_SYSTEMS)

    def _hold_still(self) -> None:
        QGuiApplication.styleHints().setCursorFlashTime(0)


_NEW_OBJECTS = 2000  # between collections
_EVERY_OLDER, _EVERY_FULL = 10_000, 400_000  # new objects between those of the older generations, which take longer
_LONGEST_PUT_OFF_S = 3600


class GarbageCollector(QObject):
    """Collects on the UI thread alone, when the event loop wakes. Make it there, before any other thread runs.

    Python collects on whichever thread allocates. A QObject that dies on a worker thread holds one of Qt's connection
    locks while PySide waits for the GIL; a UI thread that is making a widget holds the GIL and waits for that lock.

    A full collection visits all that a large folder keeps in memory, and would be felt. So it is put off until the
    person is in another program.
    """

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._made, self._last_full = 0, time.monotonic()
        gc.disable()
        QAbstractEventDispatcher.instance().awake.connect(self._collect)

    @Slot()
    def _collect(self) -> None:
        if (new := gc.get_count()[0]) > _NEW_OBJECTS:
            self._made += new
            gc.collect(int(self._made % _EVERY_OLDER < new))
        if self._made >= _EVERY_FULL:
            is_away = QGuiApplication.applicationState() != Qt.ApplicationState.ApplicationActive
            if is_away or time.monotonic() - self._last_full > _LONGEST_PUT_OFF_S:
                self._made, self._last_full = 0, time.monotonic()
                gc.collect()


def take_language() -> QLocale | None:
    """The first of the system's languages that has a catalogue. None for English.

    Call it before the rest of `ui` is imported, since constants there are translated as they are made.
    """
    for file in _catalogues():
        if language.use_catalogue(file):
            return QLocale(file.stem)
    return None


def translate_qt(app: QCoreApplication, locale: QLocale | None) -> None:
    """Qt's own dialogs, menus and dates follow the window's language, so that no screen is in two."""
    QLocale.setDefault(locale or QLocale(QLocale.Language.English, QLocale.system().territory()))
    translator, folder = QTranslator(app), QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    if locale and translator.load(locale, "qtbase", "_", folder):
        app.installTranslator(translator)


def _catalogues() -> Iterator[Path]:
    asked = os.environ.get("DESKTOP_VLM_LANGUAGE", "")
    if asked.endswith(".po"):
        yield Path(asked)
        return
    # Qt lists each with its shorter forms: de-Latn-AT, de-AT, de.
    for name in [asked, *QLocale(asked).uiLanguages()] if asked else QLocale.system().uiLanguages():
        name = name.replace("-", "_")
        yield paths.asset("translations") / f"{name}.po"
        if name == "en":
            return


# Many calls into Qt let go of Python's lock, and a busy thread then keeps it for this long. At Python's own 5 ms, a
# slot that makes a few dozen calls would stall the window.
_SWITCH_S = 0.0002


def run_window(pictures: Sequence[str], model: str | None, instance: Instance | None = None) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Qt's loop would sit on Ctrl+C; the child ends with us
    sys.setswitchinterval(_SWITCH_S)
    locale = take_language()

    from desktop_vlm.ui.system.crashes import CrashHandler
    from desktop_vlm.ui.widgets import dialogs
    from desktop_vlm.ui.widgets.basic import icon
    from desktop_vlm.ui.widgets.theme import apply_theme

    os.environ.setdefault("QT_FORCE_STDERR_LOGGING", "1")  # and never to the system's log, which would keep names
    app = QApplication(sys.argv[:1])  # first, so that Qt can still print why it cannot start
    GarbageCollector(app)
    with closing(CrashHandler()) as crashes:
        app.setApplicationName(TITLE)
        app.setApplicationVersion(VERSION)
        app.setWindowIcon(icon())
        translate_qt(app, locale)
        apply_theme(load_settings().theme)
        Caret(app)
        try:
            if not find_storage():
                return 1
            window = _open(pictures, model, instance)
        except Error as error:
            if sys.stderr:
                raise
            prompt = dialogs.MessageDialog(None, tr("Desktop VLM could not start"), str(error))  # with no terminal
            prompt.cancel.setText(tr("Quit"))
            prompt.exec()
            return 1
        except Exception as error:
            crashes.report_failed_start(error)
            return 1
        crashes.report_last_crash()
        gc.freeze()  # a full collection stops every thread, and would go through all that has been imported
        status = app.exec()
        del window
        return status


def _open(pictures: Sequence[str], model: str | None, instance: Instance | None) -> object:
    from desktop_vlm.models import store
    from desktop_vlm.ui.models.model_controller import remembered_place
    from desktop_vlm.ui.system.file_open_events import FileOpenEvents
    from desktop_vlm.ui.system.tasks import FirstPaintGate
    from desktop_vlm.ui.window.main_window import Window

    place = store.locate(model) if model else remembered_place()
    gate = FirstPaintGate()
    window = Window(place)
    gate.wait_for(window)
    window.show()
    window.open_pictures(pictures)
    FileOpenEvents(window, window.open_pictures, instance)
    return window


def find_storage() -> bool:
    """Ask what to do for as long as the storage folder is missing. False if the person gives up."""
    from desktop_vlm.models import storage
    from desktop_vlm.ui.widgets import dialogs

    fault = ""
    while True:
        try:
            paths.storage()
            return True
        except StorageMissing as missing:
            lines = [fault, missing.cause, tr("Or go on without it. Nothing there is deleted.")]
        answers = tr("Go on without"), tr("Find the folder…"), tr("Try again")
        prompt = dialogs.MessageDialog(
            None, tr("The models cannot be found"), "\n\n".join(filter(None, lines)), *answers
        )
        prompt.cancel.setText(tr("Quit"))
        prompt.answers[-1].setFocus()
        if not (answer := prompt.exec()):
            return False
        folder = paths.home() if answer == 1 else None
        if answer == 2:
            folder = dialogs.choose_folder(None, tr("Find the models"))
        try:
            if folder:
                storage.point_to(folder)
        except StorageError as error:
            fault = str(error)
