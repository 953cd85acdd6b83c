"""The pages on answers, on the window and on power."""

from collections.abc import Callable

from PySide6.QtCore import QEvent, Qt, QTimer, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit

from desktop_vlm.errors import Error, UsageError
from desktop_vlm.language import tr, trn
from desktop_vlm.models.inventory import title_of
from desktop_vlm.models.store import ModelLocation
from desktop_vlm.settings import Settings
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.accessibility.hotkey.base import Chord
from desktop_vlm.ui.accessibility.hotkey.global_hotkey import Hotkey
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.accessibility.voice import Voice
from desktop_vlm.ui.models.model_controller import ModelController
from desktop_vlm.ui.models.model_library import LibraryState, ModelLibrary
from desktop_vlm.ui.settings.form import Number, SettingsForm
from desktop_vlm.ui.settings.preferences import Preferences
from desktop_vlm.ui.widgets.basic import button
from desktop_vlm.ui.widgets.controls import ComboBox, field

_KEY = Qt.Key
_MODIFIERS = (_KEY.Key_Control, _KEY.Key_Shift, _KEY.Key_Alt, _KEY.Key_AltGr, _KEY.Key_Meta, _KEY.Key_Super_L)
_PASSED_ON = (_KEY.Key_Tab, _KEY.Key_Backtab, _KEY.Key_Escape, _KEY.Key_Return, _KEY.Key_Enter, _KEY.Key_CapsLock)
_DEBOUNCE_MS = 700  # arrow keys pass through other models on their way, and none of those should be loaded
_UNLOAD_MINUTES = (1, 5, 10, 30, 60)
_ANSWER_SETTINGS = (
    *("detail", "max_tokens", "is_checked", "follows_publisher", "temperature", "top_p", "top_k", "seed"),
    *("beams", "length_penalty", "repetition_penalty", "no_repeat_ngram"),
)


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


class AnswersPage(SettingsForm):
    def __init__(
        self,
        model_controller: ModelController,
        library: ModelLibrary,
        use: Callable[[ModelLocation], None],
        show_models: Callable[[], None],
    ) -> None:
        super().__init__(model_controller.preferences)
        self._model_controller, self._use = model_controller, use
        self._debounce = QTimer(self, singleShot=True, interval=_DEBOUNCE_MS)
        self.models_button = button(tr("Get more…"), show_models)
        hint = tr("Larger models know more, and are slower.")
        self.model = self.add(tr("Model"), ComboBox(tr("Model"), characters=20), hint, self.models_button)
        details = ((tr("Automatic"), "auto"), (tr("Low: quickest"), "low"), (tr("High: for small print"), "high"))
        self.detail = self.combo_box("detail", tr("Detail"), details, tr("How closely the model looks at a picture."))
        hint = tr("For typed questions. In tokens, each about three quarters of an English word.")
        self.length = self.number("max_tokens", tr("Longest answer"), 64, 0, hint)
        hint = tr("Figures and names are looked up in the print, and things in the photo. Doubts are told.")
        self.checked = self.check_box("is_checked", tr("Check answers"), hint)
        hint = tr("Given to the model with each typed question. It then words every answer itself, more slowly.")
        self.instructions = self.add(
            tr("Instructions"), field(tr("Instructions"), tr("Such as: Answer in one sentence.")), hint
        )
        self.instructions.setMinimumWidth(50 * self.fontMetrics().averageCharWidth())
        self.instructions.setText(self.preferences.current.instructions)
        self.instructions.editingFinished.connect(self._keep_instructions)
        self.add_section(tr("Sampling"))
        hint = tr("For descriptions, its publisher's values stand in for those below that you have not changed.")
        self.published = self.check_box("follows_publisher", tr("Use the model's own settings"), hint)
        hint = tr("At 0 a question always gets the same answer. Higher values vary more, and invent more.")
        self.temperature = self.number("temperature", tr("Temperature"), 0.1, 2, hint)
        hint = tr("With a temperature above 0, lower values keep to the likelier words.")
        self.top_p = self.number("top_p", tr("Top-p"), 0.05, 2, hint)
        for name, title, step, decimals, hint in (
            ("top_k", tr("Top-k"), 10, 0, tr("Only this many of the likeliest tokens are drawn from. 0 is no limit.")),
            ("seed", tr("Seed"), 1, 0, tr("Makes a varied answer repeatable. At 0 each answer has a new one.")),
            ("beams", tr("Beams"), 1, 0, tr("At temperature 0, the best of this many answers is given. Slower.")),
            ("length_penalty", tr("Length penalty"), 0.1, 2, tr("With beams, higher values favour longer answers.")),
            ("repetition_penalty", tr("Repetition penalty"), 0.05, 2, tr("Above 1, words are repeated less.")),
            ("no_repeat_ngram", tr("Never repeat"), 1, 0, tr("No run of this many tokens comes twice. 0 is no limit.")),
        ):
            self.number(name, title, step, decimals, hint)
        hint = tr("For detail, length, checks and sampling. Folder jobs have settings of their own.")
        self.reset_button = self.add("", button(tr("Restore the defaults"), self._reset), hint)

        self._list([model_controller.place] * model_controller.is_wanted)
        self.model.activated.connect(lambda: self._debounce.start())
        self._debounce.timeout.connect(self._switch)
        library.listed.connect(self._show_library)

    def finish(self) -> None:
        """What has just been typed or chosen counts."""
        for number in self.findChildren(Number):
            if number.lineEdit().isModified():
                number.interpretText()
        self._keep_instructions()
        if self._debounce.isActive():
            self._switch()

    def _keep_instructions(self) -> None:
        if self.instructions.isModified():
            self.preferences.change(instructions=self.instructions.text().strip())

    def _switch(self) -> None:
        self._debounce.stop()
        if isinstance(place := self.model.value, ModelLocation):
            self._use(place)
        self.model.choose(self._model_controller.place)  # in case it was refused

    def _show_library(self, library_state: LibraryState | Error) -> None:
        if isinstance(library_state, LibraryState) and not self._debounce.isActive():
            models = library_state.model_statuses
            self._list([each.place for each in models if each.state == "installed" and each.task == "chat"])

    def _list(self, places: list[ModelLocation]) -> None:
        model_controller = self._model_controller
        current = [model_controller.place] * model_controller.is_wanted  # perhaps a folder that is on no list
        by_key = {place.key: place for place in (*places, *current)}
        unchosen = [] if current else [(tr("None yet"), None)]
        self.model.fill([*unchosen, *((title_of(place), place) for place in by_key.values())])
        self.model.choose(model_controller.place if current else None)

    def _reset(self) -> None:
        self.preferences.change(**{name: getattr(Settings, name) for name in _ANSWER_SETTINGS})


class WindowPage(SettingsForm):
    def __init__(self, preferences: Preferences, hotkey: Hotkey, voice: Voice) -> None:
        super().__init__(preferences)
        self._hotkey, self._voice = hotkey, voice
        themes = (
            (tr("As the system"), "system"),
            (tr("Light"), "light"),
            (tr("Dark"), "dark"),
            (tr("High contrast"), "contrast"),
        )
        self.theme = self.combo_box("theme", tr("Theme"), themes, tr("The size of text follows the system's."))
        self.keys = self.add(tr("System-wide shortcut"), KeysField(preferences.current.hotkey), "")
        self.keys.setMinimumWidth(self.theme.sizeHint().width())
        self.speaks = self.check_box("speaks", tr("Read every answer aloud"), "")
        sample = tr("This is how answers will sound.")
        self.voice_button = self.add("", button(tr("Try the voice"), lambda: voice.say(sample)), "")

        self.keys.chosen.connect(self._choose_keys)
        self.keys.refused.connect(self._explain_keys)
        hotkey.changed.connect(self._show_hotkey)
        self.speaks.toggled.connect(lambda is_on: voice.check() if is_on else None)
        voice.checked.connect(self._explain_voice)
        self._show_hotkey()
        self._explain_voice()

    def _choose_keys(self, keys: str) -> None:
        self.preferences.change(hotkey=keys)
        self._show_hotkey()

    def _show_hotkey(self) -> None:
        self._explain_keys(self._hotkey.fault)

    def _explain_keys(self, fault: str) -> None:
        hint = tr(
            "Reads or describes the window in front, in any program. Press the keys to use, or Backspace for none."
        )
        self.explain(self.keys, hint, fault)

    def _explain_voice(self) -> None:
        self.explain(self.speaks, tr("In the system's voice."), self._voice.fault)


class PowerPage(SettingsForm):
    def __init__(self, preferences: Preferences) -> None:
        super().__init__(preferences)
        minutes = sorted({*_UNLOAD_MINUTES, preferences.current.rest_minutes} - {0})
        delays = [(trn("After {count} minute", "After {count} minutes", each), each) for each in minutes]
        hint = tr("An unused model gives back its memory. It returns when you type, and the conversation goes on.")
        self.rest = self.combo_box("rest_minutes", tr("Rest the model"), [*delays, (tr("Never"), 0)], hint)
        hint = tr("They go on by themselves when the computer is plugged in.")
        self.battery = self.check_box("pauses_on_battery", tr("Pause folder jobs on battery"), hint)
