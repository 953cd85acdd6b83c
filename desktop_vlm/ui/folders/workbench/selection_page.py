"""The selected pictures' text: an editor for one of them, and the tags of any number."""

from collections.abc import Callable

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtGui import Qt as GuiQt
from PySide6.QtWidgets import QWidget

from desktop_vlm.folders import clip_length
from desktop_vlm.folders.rewording import TagCounts, tags_in
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.accessibility.announcer import announce
from desktop_vlm.ui.folders.picture_menu import PictureMenu, Section
from desktop_vlm.ui.folders.review_page import ReviewPage
from desktop_vlm.ui.folders.workbench.caption_box import CaptionBox
from desktop_vlm.ui.folders.workbench.chips import MOST_CHIPS, Chip, Chips
from desktop_vlm.ui.folders.workbench.editing import Editing
from desktop_vlm.ui.folders.workbench.file_texts import FileTexts
from desktop_vlm.ui.folders.workbench.tag_field import TagField
from desktop_vlm.ui.folders.workbench.tags import Tags
from desktop_vlm.ui.widgets.basic import button, column, container, row, set_role
from desktop_vlm.ui.widgets.buttons import tool_button
from desktop_vlm.ui.widgets.controls import line
from desktop_vlm.wording import one_line

_MOST_QUOTED = 1000  # characters
_SLOW_MS = 300  # after which typing waits for an edit of many, whose change to this text it would undo


class SelectionPage(QWidget):
    def __init__(self, page: ReviewPage, editing: Editing, tags: Tags, files: FileTexts) -> None:
        super().__init__()
        self._page, self._model, self._editing, self._tags, self._files = page, page.results_model, editing, tags, files
        self.box, self.length = CaptionBox(), line("small")
        self.file_text = line("small")
        self.use_file_button = button(tr("Use the file's text"), self._use_file, "quiet")
        self.keep_button = button(tr("Keep this one"), self._keep, "quiet")
        self.keep_button.setAccessibleDescription(tr("It will replace the file's text when files are written"))
        self.chips, self.field = Chips(), TagField(lambda: tags.of_job)
        self.menu = PictureMenu(self, tr("Tag"))
        self.add_first_button = tool_button(
            "arrow-left-to-line", tr("Add at the start"), lambda: self.field.submit(True), keys="Shift+Return"
        )
        self.add_button = tool_button("plus", tr("Add at the end"), self.field.submit, keys="Return")
        choices = row(self.use_file_button, self.keep_button, None, spacing=0)
        self._file = container(column(self.file_text, choices, spacing=0))
        self._one = container(column(self.box, self.length, self._file, spacing=4, stretch=(1,)))
        adding = row(self.field, self.add_first_button, self.add_button, spacing=2, stretch=(1,))
        self.setLayout(column(self._one, adding, self.chips, spacing=6, stretch=(1, 0, 1)))
        self._slow, self._is_held = QTimer(self, singleShot=True, interval=_SLOW_MS), False
        self._fill_menu()
        self._connect()
        self._show_difference()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_difference()

    def _connect(self) -> None:
        page, tags = self._page, self._tags
        self.box.saved.connect(self._editing.type)
        self.box.left.connect(lambda: page.results_view.setFocus())
        self.box.textChanged.connect(self._show_typed)
        self.field.submitted.connect(tags.add)
        self.chips.removed.connect(tags.remove)
        self.chips.renamed.connect(tags.rename)
        self.chips.moved.connect(tags.move)
        self.chips.menu_requested.connect(self.menu.open)
        page.edit_ending.connect(self.box.save)
        for signal in (page.current_changed, page.selection.changed, tags.counted):
            signal.connect(self._show)
        self._files.compared.connect(self._show_difference)
        self._slow.timeout.connect(lambda: self._hold(True))
        self._editing.busy.connect(lambda title: self._slow.start() if title else self._hold(False))

    def _fill_menu(self) -> None:
        chips, tags = self.chips, self._tags

        def add(text: str, act: Callable[[], object], keys: str = "", section: Section = "tags") -> None:
            self.menu.add(section, text, act, keys, binds=False)

        add(tr("Rename…"), lambda: tags.rename(chips.tag), "F2", "text")
        add(tr("Remove"), lambda: tags.remove(chips.tag), "Del", "text")
        self.menu.add(
            "text",
            tr("Add to all the selected pictures"),
            lambda: tags.add(chips.tag),
            when=lambda: chips.chips[chips.currentRow()].among,
        )
        add(tr("Move to the start"), lambda: tags.move(chips.tag, False), "Alt+Home")
        add(tr("Move earlier"), lambda: chips.step(False), "Alt+Left")
        add(tr("Move later"), lambda: chips.step(True), "Alt+Right")
        add(tr("Move to the end"), lambda: tags.move(chips.tag, True), "Alt+End")
        add(tr("Sort the tags from A to Z"), lambda: tags.sort(by_count=False), section="job")
        add(tr("Sort the tags, commonest first"), lambda: tags.sort(by_count=True), section="job")
        add(tr("Show its pictures"), lambda: self._page.narrow_to_tag(tags.column, chips.tag), section="select")

    def _hold(self, is_held: bool) -> None:
        self._slow.stop()
        self._is_held = is_held
        self.box.setReadOnly(is_held or not self.box.subject)

    def _show(self) -> None:
        count, picture, place = len(self._page.selection), self._page.current_row, max(0, self._page.current_column)
        if picture and count == 1 and picture.id in self._page.selection and place < len(picture.cells):
            self.box.setAccessibleName(f"{self._model.titles[place]}: {picture.name}")
            self.box.setPlaceholderText(picture.cells[place].note)
            self.box.show_text((picture.id, place), picture.cells[place].text)
        else:
            self.box.setPlaceholderText("")
            self.box.show_text(None, "")
        self.box.setReadOnly(self._is_held or not self.box.subject)
        self._one.setVisible(count < 2)
        styles = [question.style for question in self._model.questions]
        self.length.setVisible(
            "alt" not in styles and styles[place : place + 1] not in ([""], ["text"])
        )  # for trainers
        many = trn("Add tags to {count:,} picture", "Add tags to {count:,} pictures", count)
        self.field.setPlaceholderText(many if count > 1 else tr("Add tags"))
        for each in (self.field, self.add_first_button, self.add_button):
            each.setEnabled(bool(count))
        self._show_typed()
        self._show_difference()

    def _show_typed(self) -> None:
        count, tokens = len(self._page.selection), clip_length.estimate(self.box.text)
        self.length.setText(
            tr("About {count:,} of {limit} CLIP tokens (an estimate)", count=tokens, limit=clip_length.LIMIT)
            if tokens <= clip_length.LIMIT
            else tr("About {count:,} of {limit} CLIP tokens: may be cut", count=tokens, limit=clip_length.LIMIT)
        )
        set_role(self.length, "small" if tokens <= clip_length.LIMIT else "doubt")
        if count > 1 and (known := self._tags.of_selection):
            self.chips.show_chips(_chips_of(known, count), count, tr("These pictures have no tags yet."))
        elif count > 1:
            self.chips.show_chips([], count, tr("Counting their tags…"))
        else:
            picture, place = self.box.subject and self._page.current_row, self._tags.column
            is_in_box = self.box.subject and self.box.subject[1] == place
            text = self.box.text if is_in_box else picture.cells[place].text if picture else ""
            empty = tr("No tags yet. Tags are short parts between commas.") if picture else ""
            self.chips.show_chips([*map(Chip, tags_in(text))], 1, empty)

    def _show_difference(self) -> None:
        found = self._files.difference if self.box.subject else None
        if self._file.isAncestorOf(self.focusWidget() or self) and not found:
            self.box.setFocus()
        self._file.setVisible(bool(found))
        if found:
            text = one_line(found.existing.text[:_MOST_QUOTED])
            known, other = tr("The file says: {text}", text=text), tr("The file has another text: {text}", text=text)
            said = known if found.is_known else other
            if not found.is_known and said != self.file_text.accessibleName():
                announce(self, said)
            set_role(self.file_text, "small" if found.is_known else "doubt")
            self.file_text.setText(self.fontMetrics().elidedText(said, Qt.TextElideMode.ElideRight, self.width()))
            self.file_text.setAccessibleName(said)
            self.file_text.setToolTip(GuiQt.convertFromPlainText(said, Qt.WhiteSpaceMode.WhiteSpaceNormal))
            self.keep_button.setVisible(not found.is_known)

    def _use_file(self) -> None:
        if subject := self.box.subject:
            self._editing.use_files(subject[1], [subject[0]])

    def _keep(self) -> None:
        if (subject := self.box.subject) and (found := self._files.difference):
            self._editing.keep_over(*subject, found.existing)


def _chips_of(known: TagCounts, total: int) -> list[Chip]:
    """The commonest, in the order in which the pictures have them, so that a move can be seen."""
    common = set(known.keys[:MOST_CHIPS])
    counts = ((tag, known.counts[key]) for key, tag in known.spellings.items() if key in common)
    return [Chip(tag, count * (count < total)) for tag, count in counts]
