"""Offering the specialists that are missing, with their size. Its methods and signals are the UI thread's."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QPushButton

from desktop_vlm.errors import Error
from desktop_vlm.language import joined, tr, translated
from desktop_vlm.models.catalogue import CATALOGUE, CatalogueEntry
from desktop_vlm.ui.models.model_library import LibraryState, ModelLibrary
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.wording import size

_ENTRIES = {entry.name: entry for entry in CATALOGUE}


class SpecialistOffers(QObject):
    """Each `name` is the catalogue's."""

    changed = Signal()  # one has come or gone
    offered = Signal(str, str, object)  # for the banner: a message, a button's text, and what that does

    def __init__(
        self, library: ModelLibrary, preferences: Preferences, download: Callable[[CatalogueEntry], None]
    ) -> None:
        super().__init__(library)
        self._preferences, self._download = preferences, download
        self._missing: set[str] = set()
        library.listed.connect(self._note_missing)

    def is_missing(self, name: str) -> bool:
        return name in self._missing

    def offer(self, name: str, reason: str) -> bool:
        """Unasked, and so once ever. False if that has been."""
        if is_new := name not in (offered := self._preferences.current.offered):
            self._preferences.change(offered=(*offered, name))
            self.require(name, reason)
        return is_new

    def require(self, name: str, reason: str) -> None:
        """Each time that the person asks for what cannot be done without it."""
        entry = _ENTRIES[name]
        needs = tr("That needs {model}, a download of {size}.", model=entry.title, size=size(entry.size))
        text = joined(" ", [translated(reason), needs, translated(entry.licence_note)])
        self.offered.emit(text, tr("Get {model}", model=entry.title), partial(self.get, name))

    def get(self, name: str) -> None:
        self._download(_ENTRIES[name])

    def _note_missing(self, library_state: LibraryState | Error) -> None:
        if isinstance(library_state, LibraryState):
            absent = (each for each in library_state.model_statuses if each.state != "installed")
            missing = {each.entry.name for each in absent if each.entry and each.task != "chat"}
            if missing != self._missing:
                self._missing = missing
                self.changed.emit()


class GetButton(QPushButton):
    """On show only while that model is missing."""

    def __init__(self, offers: SpecialistOffers, name: str) -> None:
        entry = _ENTRIES[name]
        super().__init__(tr("Get {model} ({size})", model=entry.title, size=size(entry.size)))
        self._offers, self._name = offers, name
        self.setProperty("role", "quiet")
        self.setAutoDefault(True)
        self.setAccessibleDescription(about := joined(" ", [entry.summary, translated(entry.licence_note)]))
        self.setToolTip(about)
        self.clicked.connect(self._get)
        offers.changed.connect(self._refresh)
        if not offers.is_missing(name):  # shown before it has a parent, it would be a window
            self.hide()

    def _get(self) -> None:
        self._offers.get(self._name)

    def _refresh(self) -> None:
        self.setVisible(self._offers.is_missing(self._name))
