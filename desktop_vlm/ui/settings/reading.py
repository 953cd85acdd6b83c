"""The page on reading print: which script, and getting its reader."""

from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import READERS, CatalogueEntry, reader_for
from desktop_vlm.models.inventory import ModelStatus
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress
from desktop_vlm.ui.models.model_library import LibraryState, ModelLibrary, is_fault
from desktop_vlm.ui.settings.form import SettingsForm
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.widgets.basic import button
from desktop_vlm.wording import size


class ReadingPage(SettingsForm):
    def __init__(self, preferences: Preferences, library: ModelLibrary) -> None:
        super().__init__(preferences)
        self._library = library
        self._statuses: dict[str, ModelStatus] = {}  # by key
        self._outcomes: dict[str, Progress | Error | None] = {}  # of downloads, likewise
        self.get_button = button(tr("Get"), self._press)
        scripts = [(tr("Automatic"), "auto"), *((entry.script_title, script) for script, entry in READERS.items())]
        self.script = self.combo_box("script", tr("Script"), scripts, "", self.get_button)
        self.script.setMinimumContentsLength(40)
        self.script.currentIndexChanged.connect(self._refresh)
        library.listed.connect(self._show_library)
        library.getting.connect(self._show_download)
        library.got.connect(self._show_download)
        self._refresh()
        library.look()

    @property
    def _chosen(self) -> CatalogueEntry:
        return reader_for(str(self.script.value))

    def _is_here(self, entry: CatalogueEntry) -> bool:
        return entry.name in self._statuses and self._statuses[entry.name].state == "installed"

    def _press(self) -> None:
        place = self._statuses[self._chosen.name].place
        self._library.pause(place) if self._library.is_getting(place) else self._library.get(place)

    def _show_library(self, library_state: LibraryState | Error) -> None:
        if isinstance(library_state, Error):
            self.explain(self.script, "", str(library_state))
            return
        self._statuses = {each.place.key: each for each in library_state.model_statuses}
        for index, entry in enumerate(READERS.values(), start=1):
            wanted = tr("{script} ({size} download)", script=entry.script_title, size=size(entry.size))
            self.script.setItemText(index, entry.script_title if self._is_here(entry) else wanted)
        self._refresh()

    def _show_download(self, place: ModelLocation, outcome: Progress | Error | None) -> None:
        self._outcomes[place.key] = outcome
        if outcome is not None:  # success is shown with the list that follows it
            self._refresh()

    def _refresh(self) -> None:
        entry = self._chosen
        outcome, is_wanted = self._outcomes.get(entry.name), bool(self._statuses) and not self._is_here(entry)
        action = tr("Pause") if isinstance(outcome, Progress) else tr("Get")
        self.get_button.setText(action)
        self.get_button.setAccessibleName(
            tr("{action} the reader for {script}", action=action, script=entry.script_title)
        )
        if self.get_button.hasFocus() and not is_wanted:
            self.script.setFocus()
        self.get_button.setVisible(is_wanted)
        hint = str(outcome) if isinstance(outcome, Progress) else " ".join(self._sentences(entry, is_wanted))
        self.explain(self.script, hint, str(outcome) if is_wanted and is_fault(outcome) else "")

    def _sentences(self, entry: CatalogueEntry, is_wanted: bool) -> list[str]:
        missing = [tr("Its reader is not on this computer yet: a {size} download.", size=size(entry.size))]
        if self.script.value != "auto":
            return [entry.summary, *missing * is_wanted]
        here = "; ".join(each.script_title for each in READERS.values() if self._is_here(each))
        missing = [tr("The main reader is not here yet: a {size} download.", size=size(entry.size))]
        uses = [tr("Text is read, and answers checked, in every script that is here: {scripts}.", scripts=here)]
        return [*uses * bool(here), *missing * is_wanted, tr("To add a script, choose it from the list.")]
