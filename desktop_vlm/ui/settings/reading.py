"""The page on reading print: which script, and getting its reader."""

from desktop_vlm.language import tr
from desktop_vlm.models.catalogue import READERS, CatalogueEntry, reader_for
from desktop_vlm.ui.models.model_library import ModelLibrary
from desktop_vlm.ui.settings.model_choice import ModelChoicePage
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.wording import size


class ReadingPage(ModelChoicePage):
    def __init__(self, preferences: Preferences, library: ModelLibrary) -> None:
        super().__init__(preferences, library)
        scripts = {script: (entry.script_title, entry) for script, entry in READERS.items()}
        self.script = self.add_choice(
            "script", tr("Script"), {"auto": (tr("Automatic"), reader_for("auto")), **scripts}
        )
        hint = tr("With a screen reader, or when every answer is read aloud. Print is read out, and a photo described.")
        self.narrates = self.check_box("narrates", tr("Say what a picture holds as soon as it opens"), hint)

    def button_name(self, action: str, entry: CatalogueEntry) -> str:
        return tr("{action} the reader for {script}", action=action, script=entry.script_title)

    def sentences(self, value: str, entry: CatalogueEntry, is_wanted: bool) -> list[str]:
        missing = [tr("Its reader is not on this computer yet: a {size} download.", size=size(entry.size))]
        if value != "auto":
            return [entry.summary, *missing * is_wanted]
        here = "; ".join(each.script_title for each in READERS.values() if self.is_here(each))
        missing = [tr("The main reader is not here yet: a {size} download.", size=size(entry.size))]
        uses = [tr("Text is read, and answers checked, in every script that is here: {scripts}.", scripts=here)]
        return [*uses * bool(here), *missing * is_wanted, tr("To add a script, choose it from the list.")]
