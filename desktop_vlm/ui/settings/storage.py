"""The page on what is kept: private mode, and the space that each kind of thing takes."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.engine import feature_files
from desktop_vlm.engine.graphs import discard
from desktop_vlm.errors import Error
from desktop_vlm.files import locked_if_free, storing
from desktop_vlm.history import conversations, index_files
from desktop_vlm.language import tr
from desktop_vlm.models import store
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.progress import Progress, Report
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.models.model_library import LibraryState
from desktop_vlm.ui.settings.form import Host, SettingsForm
from desktop_vlm.ui.system import log
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.widgets.basic import button, column, label, row, set_role
from desktop_vlm.wording import size, whole_characters

_CHECKS = "checks"  # what is known of each device: tiny, and minutes of work to learn again


def bytes_in(places: Iterable[Path]) -> int:
    """Links are not followed, as clearing does not follow them."""
    total = 0
    for place in places:
        inside = (Path(folder, name) for folder, _, names in os.walk(place) for name in names)
        for file in [place] if place.is_file() else inside:
            with suppress(OSError):  # it may have gone since
                total += file.lstat().st_size
    return total


def graphs() -> list[Path]:
    return [folder for folder in (paths.cache() / "graphs").glob("*/*/*/") if folder.name != _CHECKS]


def clear_graphs() -> None:
    """Those that another process is building at this moment stay."""
    folders = graphs()
    with storing(paths.cache()):
        for key in {folder.parents[1].name for folder in folders}:
            with locked_if_free(paths.lock(key)) as is_ours:
                for folder in folders:
                    if is_ours and folder.parents[1].name == key:
                        discard(folder)


def clear_features() -> None:
    with storing(paths.features()):
        feature_files.forget(None)


def clear_log() -> None:
    for file in log.files():
        with suppress(OSError):
            file.unlink()


@dataclass(frozen=True)
class _Kind:
    title: str
    hint: str
    action: str  # the button's text
    name: str  # the button's name, which must do without the row around it
    measure: Callable[[], int]
    clear: Callable[[], None]


class KindRow(QWidget):
    def __init__(self, kind: _Kind) -> None:
        super().__init__()
        self.kind, self.used = kind, 0
        self.size_label, self.button = label("…", wrap=False), button(kind.action, kind.clear)
        self.button.setAccessibleName(kind.name)
        self.button.setMinimumWidth(14 * self.fontMetrics().averageCharWidth())
        words = column(label(kind.title), label(kind.hint, "quiet"), spacing=1)
        self.setLayout(row(words, self.size_label, self.button, spacing=14, stretch=[1]))

    def show_size(self, used: int) -> None:
        self.used, text = used, size(max(used, 1000)) if used else tr("Empty")
        self.size_label.setText(text)
        self.button.setAccessibleDescription("\n".join([text, self.kind.hint]))


class StoragePage(QWidget):
    def __init__(self, host: Host, task_queue: TaskQueue) -> None:
        super().__init__()
        self._host, self._task_queue = host, task_queue
        self._downloaded: list[ModelLocation] = []
        form = SettingsForm(host.preferences)
        hint = tr("New conversations are not kept, and nothing of their pictures is written to the disk.")
        self.private = form.check_box("is_private", tr("Private mode"), hint)
        self.rows = {name: KindRow(kind) for name, kind in self._kinds().items()}
        self.message, self._where = label(), label("", "quiet")
        self._where.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message.hide()
        heading = label(tr("Space used"), "heading")
        self.setLayout(column(form, heading, *self.rows.values(), self.message, self._where, spacing=10))
        host.library.listed.connect(self._on_listed)

    def showEvent(self, event: QShowEvent) -> None:
        self._host.library.look()
        self._measure()
        super().showEvent(event)

    def _kinds(self) -> dict[str, _Kind]:
        return {
            "models": _Kind(
                tr("Models"),
                tr("The one in use stays, and so do its specialists."),
                tr("Remove…"),
                tr("Remove the models that are not in use"),
                lambda: bytes_in([paths.models()]),
                self._remove_models,
            ),
            "graphs": _Kind(
                tr("Graphs"),
                tr("Models as tuned for this computer. They are made again, offline, when needed."),
                tr("Clear"),
                tr("Clear the graphs"),
                lambda: bytes_in(graphs()),
                self._clear_graphs,
            ),
            "features": _Kind(
                tr("Picture features"),
                tr("What the models found in recent pictures, so that they need not look twice."),
                tr("Clear"),
                tr("Clear the picture features"),
                lambda: bytes_in([paths.features()]),
                partial(self._clear, "features", clear_features),
            ),
            "index": _Kind(
                tr("Search index"),
                tr("For searching folders. It is made again when needed."),
                tr("Clear"),
                tr("Clear the search index"),
                index_files.bytes_used,
                partial(self._clear, "index", index_files.erase),
            ),
            "history": _Kind(
                tr("Conversation history"),
                tr("Questions, answers, and copies of their pictures."),
                tr("Delete…"),
                tr("Delete the conversation history"),
                partial(conversations.bytes_used, self._host.history_controller.database),
                self._delete_history,
            ),
            "log": _Kind(
                tr("Log"),
                tr("Where in the code unexpected errors happened."),
                tr("Clear"),
                tr("Clear the log"),
                lambda: bytes_in(log.files()),
                partial(self._clear, "log", clear_log),
            ),
        }

    def _measure(self) -> None:
        for each in self.rows.values():
            self._task_queue.run(each.kind.measure, each.show_size, partial(self._fail_to_measure, each))

    def _fail_to_measure(self, each: KindRow, error: Error) -> None:
        each.size_label.setText(tr("Unknown"))
        self._show_message(error)

    def _on_listed(self, library_state: LibraryState | Error) -> None:
        if isinstance(library_state, LibraryState):
            statuses = library_state.model_statuses
            self._downloaded = [
                each.place for each in statuses if each.held and (each.task == "chat" or each.state != "installed")
            ]
            self._where.setText(
                tr("Models and caches are kept in {folder}", folder=whole_characters(library_state.folder))
            )

    def _clear(self, name: str, clear: Callable[[], None]) -> None:
        self._task_queue.run(clear, partial(self._cleared, name), self._show_message)

    def _clear_graphs(self) -> None:
        def work() -> None:
            if model_controller.model and not model_controller.model.release_memory():
                raise at_work
            clear_graphs()

        model_controller, finished = self._host.model_controller, partial(self._cleared_elsewhere, "graphs")
        at_work = Error(tr("The model is at work. Wait for it to finish, or pause its job, and try again."))
        if model_controller.task_queue.is_busy or self._host.folders.runner.job:
            self._show_message(at_work)
        else:
            model_controller.release_memory()  # to close its files; on its task queue, nothing can load it meanwhile
            model_controller.task_queue.run(work, finished, finished)

    def _remove_models(self) -> None:
        def work(cancel: Cancel, report: Report) -> None:
            for place in unused:
                cancel.check()
                store.remove(place.name, report)

        def finished(outcome: Error | None) -> None:
            for place in unused if outcome is None else ():
                library.set_listed(place, False)
            self._cleared_elsewhere("models", outcome)

        library, model_controller = self._host.library, self._host.model_controller
        in_use = model_controller.place.key if model_controller.is_wanted else ""
        unused = [place for place in self._downloaded if place.key != in_use and not library.is_getting(place)]
        text = tr("To use one again, you will have to download or import it.")
        names = "\n".join(title_of(place) for place in unused)
        if library.is_working:
            self._show_message(
                Error(tr("Something else is being done to the models. Wait for it to end, or cancel it."))
            )
        elif not unused:
            self._show_message(tr("There is no other model to remove. The one in use can be removed in File ▸ Models."))
        elif dialogs.confirm(self, tr("Remove the models that are not in use?"), f"{names}\n\n{text}", tr("Remove")):
            library.run(Progress("remove"), work, finished)

    def _delete_history(self) -> None:
        text = tr(
            "This cannot be undone, and clears the search index too. "
            "Your own picture files, saved prompts and folder jobs stay."
        )
        if dialogs.confirm(self, tr("Delete every conversation?"), text, tr("Delete")):
            self._host.history_controller.clear(partial(self._cleared_elsewhere, "history", None))

    def _cleared_elsewhere(self, name: str, error: Error | None) -> None:
        self._task_queue.post(partial(self._cleared, name, error))  # dropped if the dialog has closed

    def _cleared(self, name: str, error: Error | None) -> None:
        def show_result(left: int) -> None:
            if error:
                self._show_message(error)
            elif left < before:
                self._show_message(tr("{size} was freed.", size=size(max(before - left, 1000))))
            elif left:
                self._show_message(Error(tr("Nothing was freed. Another program may be using those files.")))
            else:
                self._show_message(tr("There was nothing to clear."))

        before = self.rows[name].used
        self._task_queue.run(self.rows[name].kind.measure, show_result, self._show_message)
        self._measure()  # a model takes its graphs with it, and a conversation its features

    def _show_message(self, message: str | Error) -> None:
        self.message.setText(str(message))
        set_role(self.message, "fault" if isinstance(message, Error) else "good")
        self.message.show()
        announce(self, str(message))
