"""The page on asking by voice: which microphone, and which speech model."""

from collections.abc import Iterable
from contextlib import suppress

from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import CATALOGUE, LISTENER
from desktop_vlm.models.inventory import ModelStatus, title_of
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.models.model_library import ModelLibrary, name_of
from desktop_vlm.ui.settings.model_choice import ModelChoicePage
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.voice.listening_bar import VOICE_KEY


class VoicePage(ModelChoicePage):
    def __init__(self, preferences: Preferences, library: ModelLibrary) -> None:
        super().__init__(preferences, library)
        found: dict[str, str] = {}
        with suppress(ImportError):  # one of the system's libraries is missing, as asking by voice will say
            from desktop_vlm.ui.voice.microphone import microphones

            found = microphones()
        hint = tr("Hold {keys} and speak. The sound is never stored.", keys=native(VOICE_KEY))
        if (chosen := preferences.current.microphone) and chosen not in found:
            found[chosen] = tr("One that is unplugged")
            hint = tr("Until it is back, the system's own choice is used.")
        items = [(tr("As the system"), ""), *((name, microphone) for microphone, name in found.items())]
        self.microphone = self.combo_box("microphone", tr("Microphone"), items, hint)
        self.microphone.setMinimumContentsLength(40)
        if not found:
            self.explain(self.microphone, hint, tr("No microphone was found."))
        entries = sorted((each for each in CATALOGUE if each.task == "speech"), key=lambda each: each.name != LISTENER)
        choices = {"" if each.name == LISTENER else each.name: (each.title, each) for each in entries}
        self.model = self.add_choice("speech_model", tr("Speech model"), choices)

    def own_choices(self, statuses: Iterable[ModelStatus]) -> list[tuple[str, str]]:
        own = (
            each.place for each in statuses if each.task == "speech" and not each.entry and each.state == "installed"
        )
        return [(title_of(place), name_of(place)) for place in own]
