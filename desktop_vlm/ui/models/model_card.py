"""One model on the Models page."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame

from desktop_vlm.errors import AccessRefused, Error
from desktop_vlm.language import joined, tr, translated
from desktop_vlm.models.catalogue import CatalogueEntry, Verified
from desktop_vlm.models.fit import Fit
from desktop_vlm.models.inventory import ModelStatus, title_of
from desktop_vlm.models.packing import OWN
from desktop_vlm.progress import Progress
from desktop_vlm.ui.models.model_library import is_fault
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, TIGHT, ProgressBar, button, column, label, row, set_role
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.icons import IconView
from desktop_vlm.wording import size, whole_characters
from desktop_vlm.worker.device_checks import REFERENCE
from desktop_vlm.worker.self_test import Verdict

_BUTTON_WIDTH = 14  # characters
_ICONS = {  # by task
    "chat": "message-circle",
    "objects": "scan-search",
    "embeddings": "images",
    "masks": "lasso",
    "text": "scan-text",
    "speech": "mic",
}


class ModelCard(QFrame):
    requested = Signal(str, object)  # "get", "pause", "use", "test", "export" or "remove"; the ModelLocation

    def __init__(self, model: ModelStatus) -> None:
        super().__init__()
        self.setObjectName("card")
        self._model, self._in_use, self._action = model, False, "get"
        self._progress: Progress | None = None
        self._verdict: Verdict | None = None
        self._title = title_of(model.place)
        self.setAccessibleName(self._title)
        heading = label(self._title, "name", wrap=False)
        heading.setMinimumWidth(1)
        self.badge = label("", "badge", wrap=False)
        self.recommendation = label(tr("Best for this computer"), "chosen", wrap=False)
        self.summary, self.facts = label(), label("", "small")
        self.caveat = label("", "doubt")
        self.status, self.fault, self._bar = label("", "quiet"), label("", "fault"), ProgressBar()
        self.fault.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.fault.hide()
        self.main_button = button("", lambda: self._request(self._action))
        self.main_button.setMinimumWidth(self.fontMetrics().averageCharWidth() * _BUTTON_WIDTH)
        export, remove = tr("Export {model}", model=self._title), tr("Remove {model}", model=self._title)
        self.export_button = tool_button("share", export, lambda: self._request("export"))
        self.remove_button = tool_button("trash-2", remove, lambda: self._request("remove"))
        self.test_button = tool_button(
            "rotate-cw", tr("Test {model} again", model=self._title), lambda: self._request("test")
        )
        self.buttons = (self.test_button, self.export_button, self.remove_button, self.main_button)
        tile = IconView(_ICONS.get(model.task, "box"), "accent", lines=2.4, is_on_tile=True)
        words = column(
            row(heading, self.badge, self.recommendation, None), self.summary, self.facts, self.caveat, spacing=3
        )
        actions = row(*self.buttons, spacing=TIGHT)
        layout = column(row(tile, words, actions, spacing=MARGIN, stretch=(0, 1)), self._bar, self.status, self.fault)
        layout.setContentsMargins(MARGIN, GAP + TIGHT, MARGIN, GAP + TIGHT)
        self.setLayout(layout)

    def show_status(self, model: ModelStatus, in_use: bool, verdict: Verdict | None, is_recommended: bool) -> None:
        self._model, self._in_use, self._verdict = model, in_use, verdict
        place, entry = model.place, model.entry
        if entry:
            gated = tr("{licence} licence (needs a free account)", licence=entry.licence)
            licence = gated if entry.is_gated else tr("{licence} licence", licence=entry.licence)
            facts = [tr("{size} download", size=size(entry.size)), licence, _fit(entry)]
            facts.append(tr("Tested") if entry.verified is Verified.REAL else tr("Not fully tested"))
            summary, verified = entry.summary, entry.verified.sentence
        else:
            is_imported = place.name.startswith(f"{OWN}/")
            source = (
                tr("Imported from a file, as {name}", name=place.name)
                if is_imported
                else tr("From Hugging Face; its page gives its licence.")
            )
            summary = (
                source if place.hub_id else tr("A folder of your own: {folder}", folder=whole_characters(place.folder))
            )
            facts, verified = [tr("{size} on this computer", size=size(model.held))] * bool(model.held), ""
            facts.append(tr("Not tested with this app"))
        if verdict and not verdict.fault:
            facts.append(tr("Passed its self-test"))
        self.recommendation.setVisible(is_recommended)
        self.summary.setText(summary)
        self.facts.setText("  ·  ".join(facts))
        self.facts.setToolTip(verified)
        caveat = verdict.sentence if verdict else translated(entry.licence_note) if entry else ""
        self.caveat.setText(caveat)
        self.caveat.setVisible(bool(caveat))
        sentences = [tr("The best model for this computer.") * is_recommended, summary, ", ".join(facts) + "."]
        self.main_button.setAccessibleDescription(joined(" ", [caveat, *sentences, verified]))
        if model.state == "installed":
            self.fault.hide()
        self._refresh()

    def show_progress(self, progress: Progress) -> None:
        self._progress = progress
        self.fault.hide()
        self._refresh()

    def show_stopped(self, error: Error | None) -> None:
        self._progress = None
        self.fault.setText(error.cause if isinstance(error, AccessRefused) else str(error))
        self.fault.setVisible(is_fault(error))
        self._refresh()

    def _refresh(self) -> None:
        model, progress = self._model, self._progress
        is_here = model.state == "installed" and not progress
        is_set_aside = bool(self._verdict and self._verdict.is_set_aside)
        if progress:
            self._action, text, status = "pause", tr("Pause"), str(progress)
            self._bar.show_progress(progress)
        elif is_here and model.task != "chat":  # it is loaded when it is needed, and never chosen
            self._action, text, status = "get", tr("Check files"), ""
        elif is_here and is_set_aside:
            self._action, text, status = "test", tr("Test again"), ""
        elif is_here:
            self._action, text, status = "use", tr("Open") if self._in_use else tr("Use"), ""
        elif model.state == "incomplete":
            self._action, text, status = (
                "get",
                tr("Resume"),
                tr("Paused. {size} is here, and is kept.", size=size(model.held)),
            )
        else:
            is_newer = model.state == "needs a newer app"
            self._action, text, status = "get", tr("Get"), tr("It was stored by a newer Desktop VLM.") * is_newer
        self._bar.setVisible(progress is not None)
        self.status.setText(status)
        self.status.setVisible(bool(status))
        self.badge.setText(tr("Set aside") if is_set_aside else tr("In use") if self._in_use else tr("Installed"))
        set_role(self.badge, "chosen" if self._in_use and not is_set_aside else "badge")
        self.badge.setVisible(is_here)
        self.main_button.setText(text)
        self.main_button.setAccessibleName(tr("{action} {model}", action=text, model=self._title))
        set_role(self.main_button, "primary" if self._action == "use" and not self._in_use else "")
        self.test_button.setVisible(is_here and not is_set_aside and bool(self._verdict and self._verdict.sentence))
        self.export_button.setVisible(is_here)
        self.remove_button.setVisible(not progress and (model.state != "not installed" or not model.entry))

    def _request(self, action: str) -> None:
        self.requested.emit(action, self._model.place)


def _fit(entry: CatalogueEntry) -> str:
    fit = Fit.of_entry(entry, REFERENCE.precision)
    needed = size(fit.needed)
    if fit.is_easy:
        return tr("Fits: about {needed} of memory", needed=needed)
    if fit.is_possible:
        return tr("A tight fit: about {needed} of memory, {free} free", needed=needed, free=size(fit.free))
    return tr("Too large for this computer: about {needed} of memory", needed=needed)
