"""A page on which a specialist is chosen from a list, and got if it is not here."""

from collections.abc import Iterable, Mapping

from desktop_vlm.errors import Error
from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import CatalogueEntry
from desktop_vlm.models.inventory import ModelStatus
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress
from desktop_vlm.ui.models.model_library import LibraryState, ModelLibrary, is_fault
from desktop_vlm.ui.settings.form import SettingsForm
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.widgets.basic import button
from desktop_vlm.ui.widgets.controls import ComboBox
from desktop_vlm.wording import size


class ModelChoicePage(SettingsForm):
    def __init__(self, preferences: Preferences, library: ModelLibrary) -> None:
        super().__init__(preferences)
        self._library = library
        self._statuses: dict[str, ModelStatus] = {}  # by key
        self._outcomes: dict[str, Progress | Error | None] = {}  # of downloads, likewise
        self.get_button = button(tr("Get"), self._press)

    def add_choice(self, name: str, title: str, choices: Mapping[str, tuple[str, CatalogueEntry]]) -> ComboBox:
        """Once. For each value of the setting, its text and the model that it needs."""
        self._name, self._choices = name, choices
        items = [(text, value) for value, (text, _) in choices.items()]
        self._box = self.combo_box(name, title, items, "", self.get_button)
        self._box.setMinimumContentsLength(40)
        self._box.currentIndexChanged.connect(self._refresh)
        self._library.listed.connect(self._show_library)
        self._library.getting.connect(self._show_download)
        self._library.got.connect(self._show_download)
        self._refresh()
        self._library.look()
        return self._box

    def own_choices(self, statuses: Iterable[ModelStatus]) -> list[tuple[str, str]]:
        """The text and value of each installed model that will do and is not the catalogue's."""
        return []

    def is_here(self, entry: CatalogueEntry) -> bool:
        return entry.name in self._statuses and self._statuses[entry.name].state == "installed"

    def button_name(self, action: str, entry: CatalogueEntry) -> str:
        return tr("{action} {model}", action=action, model=entry.title)

    def sentences(self, value: str, entry: CatalogueEntry, is_wanted: bool) -> list[str]:
        return [
            entry.summary,
            *[tr("It is not on this computer yet: a {size} download.", size=size(entry.size))] * is_wanted,
        ]

    @property
    def _chosen(self) -> CatalogueEntry | None:
        return self._choices.get(str(self._box.value), ("", None))[1]

    def _press(self) -> None:
        if entry := self._chosen:
            place = self._statuses[entry.name].place
            self._library.pause(place) if self._library.is_getting(place) else self._library.get(place)

    def _show_library(self, library_state: LibraryState | Error) -> None:
        if isinstance(library_state, Error):
            self.explain(self._box, "", str(library_state))
            return
        self._statuses = {each.place.key: each for each in library_state.model_statuses}
        items = []
        for value, (text, entry) in self._choices.items():
            wanted = tr("{name} ({size} download)", name=text, size=size(entry.size))
            items.append((text if value == "auto" or self.is_here(entry) else wanted, value))
        chosen = getattr(self.preferences.current, self._name)
        items += self.own_choices(library_state.model_statuses)
        if chosen not in (value for _, value in items):
            items.append((tr("{name} (not found)", name=chosen), chosen))
        self._box.fill(items)
        self._box.choose(chosen)
        self._refresh()

    def _show_download(self, place: ModelLocation, outcome: Progress | Error | None) -> None:
        self._outcomes[place.key] = outcome
        if outcome is not None:  # success is shown with the list that follows it
            self._refresh()

    def _refresh(self) -> None:
        if not (entry := self._chosen):
            self.get_button.hide()
            self.explain(self._box, tr("A model of your own."))
            return
        outcome, is_wanted = self._outcomes.get(entry.name), bool(self._statuses) and not self.is_here(entry)
        action = tr("Pause") if isinstance(outcome, Progress) else tr("Get")
        self.get_button.setText(action)
        self.get_button.setAccessibleName(self.button_name(action, entry))
        if self.get_button.hasFocus() and not is_wanted:
            self._box.setFocus()
        self.get_button.setVisible(is_wanted)
        sentences = self.sentences(str(self._box.value), entry, is_wanted)
        hint = str(outcome) if isinstance(outcome, Progress) else " ".join(sentences)
        self.explain(self._box, hint, str(outcome) if is_wanted and is_fault(outcome) else "")
