"""A field in which a shortcut is chosen by pressing it."""

from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

from desktop_vlm.errors import UsageError
from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.hotkey.base import Chord
from desktop_vlm.ui.accessibility.shortcuts import native

_KEY = Qt.Key
_MODIFIERS = (_KEY.Key_Control, _KEY.Key_Shift, _KEY.Key_Alt, _KEY.Key_AltGr, _KEY.Key_Meta, _KEY.Key_Super_L)
_PASSED_ON = (_KEY.Key_Tab, _KEY.Key_Backtab, _KEY.Key_Escape, _KEY.Key_Return, _KEY.Key_Enter, _KEY.Key_CapsLock)


class KeysField(QLineEdit):
    """Unlike QKeySequenceEdit, it never swallows Tab, Enter or Esc, and takes only keys that can work everywhere."""

    chosen = Signal(str)  # in Qt's portable spelling; empty for none
    refused = Signal(str)  # why the keys that were pressed will not do

    def __init__(self, keys: str) -> None:
        super().__init__(native(keys), placeholderText=tr("None"))
        self._keys = keys
        self.setAccessibleName(tr("Shortcut that describes the window in front"))
        self.setAccessibleDescription(tr("Press the keys to use, or Backspace for none."))
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled, False)
        self.setAcceptDrops(False)

    def keys(self) -> str:
        return self._keys

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() == QEvent.Type.ShortcutOverride:
            event.setAccepted(event.key() not in _PASSED_ON)
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (*_MODIFIERS, *_PASSED_ON):
            event.ignore()
        elif event.key() in (_KEY.Key_Backspace, _KEY.Key_Delete):
            self._choose("")
        else:
            keys = QKeySequence(event.keyCombination()).toString()
            try:
                Chord.parse(keys)
            except UsageError as error:
                announce(self, str(error), urgent=True)
                self.refused.emit(str(error))
            else:
                self._choose(keys)

    def _choose(self, keys: str) -> None:
        self._keys = keys
        self.setText(native(keys))
        announce(self, self.text() or self.placeholderText())
        self.chosen.emit(keys)
