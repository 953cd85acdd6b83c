"""The settings in force, and a signal for their changes. Its methods and signals are the UI thread's."""

from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

from PySide6.QtCore import QObject, Signal

from desktop_vlm import paths
from desktop_vlm.language import tr
from desktop_vlm.settings import Settings, are_settings_damaged, load_settings, made_safe, save_settings_soon
from desktop_vlm.wording import whole_characters


class Preferences(QObject):
    changed = Signal(object)  # the new Settings

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.current = load_settings()  # replaced whole, so any thread may read it
        self.fault = _damage() if are_settings_damaged() else ""

    def change(self, **fields: Any) -> None:
        """In force at once, and on the disk soon after."""
        old, self.current = self.current, made_safe(asdict(replace(self.current, **fields)))
        save_settings_soon(**{name: getattr(self.current, name) for name in fields})
        if self.current != old:
            self.changed.emit(self.current)

    def watch(self, name: str, apply: Callable[[Any], object]) -> None:
        """Call `apply` with this field's value now, and again whenever it changes."""
        last = getattr(self.current, name)

        def compare(_: Settings) -> None:
            nonlocal last
            if (value := getattr(self.current, name)) != last:
                last = value
                apply(value)

        self.changed.connect(compare)
        apply(last)


def _damage() -> str:
    return tr(
        "The settings cannot be read, so the defaults are in use and private mode is off. "
        "The old file will be kept as settings.damaged in {folder}",
        folder=whole_characters(paths.home()),
    )
