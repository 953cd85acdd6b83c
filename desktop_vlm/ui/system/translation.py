"""Which language the window speaks."""

import os
from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator

from desktop_vlm import language, paths


def take_language() -> QLocale | None:
    """The first of the system's languages that has a catalogue. None for English.

    Call it before the rest of `ui` is imported, since constants there are translated as they are made.
    """
    for file in _catalogues():
        if language.speak(file):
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
