"""The history, reached from a worker thread. Its methods and signals are the UI thread's."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from desktop_vlm.errors import Error, PasswordNeeded
from desktop_vlm.history import conversations, prompts
from desktop_vlm.history.conversations import ConversationSummary
from desktop_vlm.history.database import Database
from desktop_vlm.history.exporting import export
from desktop_vlm.history.record import StoredPicture
from desktop_vlm.ui.chat.conversation import Conversation
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.viewer.image_loading import LoadedPicture, with_preview

_LAST_WRITES_S = 10.0


class LockedDocument(Error):
    def __init__(self, cause: PasswordNeeded, seen: StoredPicture) -> None:
        super().__init__(cause.notice)
        self.seen = seen


class HistoryController(QObject):
    changed = Signal()  # the conversations that are kept
    deleting = Signal(object)  # a conversation's token, or None for all
    prompts_changed = Signal()
    failed = Signal(object)  # Error

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._task_queue = TaskQueue(self)
        self.database = Database(warn=lambda text: self._task_queue.post(partial(self.failed.emit, Error(text))))
        self.prompts: dict[str, str] = {}
        self._is_failing = False

    def keep(self, conversation: Conversation) -> None:
        """A conversation is kept from its first question on."""
        record = conversation.record

        def failed(error: Error) -> None:
            if not self._is_failing:  # a full disk is reported once, and not at every answer
                self.failed.emit(error)
            self._is_failing = True

        def done(_: None) -> None:
            self._is_failing = False
            self.changed.emit()

        if record.turns:
            self._task_queue.run(
                partial(conversations.save, self.database, record, conversation.pictures), done, failed
            )
        else:
            self._task_queue.run(partial(conversations.withdraw, self.database, record.token), done, failed)

    def find(self, search: str, most: int, done: Callable[[list[ConversationSummary]], None]) -> None:
        self._task_queue.run(partial(conversations.find, self.database, search, most), done, self.failed.emit)

    def open(self, token: str, passwords: Mapping[str, str], done: Callable[[Conversation | Error], None]) -> None:
        """A locked document gives `LockedDocument`, until `passwords` has its key. An empty one does without it."""

        def load(seen: StoredPicture) -> LoadedPicture | None:
            if seen.document and passwords.get(seen.key) != "":
                try:
                    if whole := conversations.document(self.database, seen, passwords.get(seen.key, "")):
                        return with_preview(whole)
                except PasswordNeeded as cause:
                    raise LockedDocument(cause, seen) from cause
            if not (picture := conversations.picture(self.database, seen)):
                return None
            copy = replace(with_preview(picture), placement=seen.placement)
            return copy.as_page(picture) if seen.document else copy

        def work() -> Conversation:
            record = conversations.read(self.database, token)
            return Conversation.of(record, {seen.key: shown for seen in record.copied if (shown := load(seen))})

        self._task_queue.run(work, done, done)

    def delete(self, token: str, done: Callable[[], object]) -> None:
        self.deleting.emit(token)
        self._change(partial(conversations.delete, self.database, token), done)

    def clear(self, done: Callable[[], object]) -> None:
        self.deleting.emit(None)
        self._change(partial(conversations.clear, self.database), done)

    def forget_pictures(self, conversation: Conversation) -> None:
        keys = [*conversation.shown, *conversation.head.glimpsed]
        self._change(partial(conversations.forget_pictures, self.database, keys), lambda: None)

    def export(self, conversation: Conversation, path: Path, done: Callable[[], None]) -> None:
        self._task_queue.run(
            partial(export, conversation.record, conversation.pictures, path), lambda _: done(), self.failed.emit
        )

    def load_prompts(self) -> None:
        self.change_prompts(lambda _: None, lambda: None, self.failed.emit)

    def change_prompts(
        self, change: Callable[[Database], None], done: Callable[[], object], failed: Callable[[Error], None]
    ) -> None:
        def work() -> dict[str, str]:
            change(self.database)
            return prompts.saved(self.database)

        def finish(saved: dict[str, str]) -> None:
            if saved != self.prompts:
                self.prompts = saved
                self.prompts_changed.emit()
            done()

        self._task_queue.run(work, finish, failed)

    def close(self) -> None:
        """Waits for what is still to be written."""
        written = threading.Event()

        def work() -> None:
            self.database.close()
            written.set()

        self._task_queue.run(work, lambda _: None, self.failed.emit)
        written.wait(_LAST_WRITES_S)
        self._task_queue.close()

    def _change(self, work: Callable[[], None], done: Callable[[], object]) -> None:
        def finish(error: Error | None) -> None:
            self.changed.emit()
            self.failed.emit(error) if error else done()

        self._task_queue.run(work, finish, finish)
