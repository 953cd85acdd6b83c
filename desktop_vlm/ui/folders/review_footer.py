"""The foot of the review page: the current picture's doubts, and how many pictures are on show."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame, QSlider, QWidget

from desktop_vlm.folders.jobs import Summary
from desktop_vlm.folders.left_out import LeftOut
from desktop_vlm.language import tr, trn
from desktop_vlm.ui.folders import caption_editor, job_actions
from desktop_vlm.ui.folders.grid_view import LARGEST_ZOOM, USUAL_ZOOM
from desktop_vlm.ui.folders.results_model import DisplayRow
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, button, column, label, row
from desktop_vlm.ui.widgets.controls import frame, line

_MOST_DOUBT = 700  # characters, so that the pictures keep their room
_KEYS = tr("Enter edits  ·  1 to 5 give stars  ·  Right-click for more")
_SUGGESTION_KEYS = tr("Outlined stars are suggested  ·  1 to 5 give your own  ·  Right-click for more")
_FIELD_KEYS = tr("Type to correct a cell  ·  F4 goes to the next to review  ·  Right-click for more")


class ReviewFooter(QFrame):
    def __init__(self, refresh: Callable[[], object]) -> None:
        super().__init__()
        self._total, self._left_out = 0, LeftOut()
        self._usual_keys, self._is_editing = _KEYS, False
        self.shown, self.selected = label("", "quiet", wrap=False), label(wrap=False)
        self.left_out_button = button("", self._show_left_out, "quiet")
        self.left_out_button.setAccessibleDescription(tr("Lists what the job did not take, and why"))
        self.refresh_button = button(tr("Take in new answers (F5)"), refresh, "quiet")
        self._keys = line("quiet")
        self._keys.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.zoom = QSlider(Qt.Orientation.Horizontal)
        self.zoom.setMaximum(LARGEST_ZOOM)
        self.zoom.setPageStep(1)
        self.zoom.setValue(USUAL_ZOOM)
        self.zoom.setFixedWidth(90)
        self.zoom.setAccessibleName(tr("Size of the pictures"))
        self.zoom.setToolTip(tr("Size of the pictures (+ and -)"))
        self.doubts = label("", "doubt")
        self._doubts_strip = frame("footer", column(self.doubts), (MARGIN, GAP))
        self._added: list[QWidget] = []
        self._row = row(self.shown, self.selected, self.left_out_button, self.refresh_button, spacing=12)
        self._row.addWidget(self._keys, 1)
        self._row.addWidget(self.zoom)
        counts = frame("footer", self._row, (MARGIN, 2))
        counts.setMinimumHeight(self.refresh_button.sizeHint().height() + 10)
        self._column = column(self._doubts_strip, counts, spacing=0)
        self.setLayout(self._column)
        for each in (self.selected, self.left_out_button, self.refresh_button, self._doubts_strip):
            each.hide()
        self.show_keys(is_editing=False)

    def add(self, widget: QWidget) -> None:
        self._row.insertWidget(self._row.indexOf(self._keys), widget)
        self._added.append(widget)

    def add_strip(self, widget: QWidget) -> None:
        """Of the whole width, above the rest."""
        self._column.insertWidget(0, widget)

    def controls(self) -> list[QWidget]:
        return [self.left_out_button, self.refresh_button, *self._added, self.zoom]

    def show_summary(self, summary: Summary) -> None:
        self._total, self._left_out = summary.total, summary.left_out
        self.left_out_button.setText(trn("{count:,} left out", "{count:,} left out", self._left_out.count))
        self.left_out_button.setVisible(bool(self._left_out.count))

    def show_count(self, shown: int, is_filtered: bool) -> None:
        if is_filtered:
            self.shown.setText(
                trn("{shown:,} of {count:,} picture", "{shown:,} of {count:,} pictures", self._total, shown=shown)
            )
        else:
            self.shown.setText(trn("{count:,} picture", "{count:,} pictures", self._total))

    def show_selected(self, count: int) -> None:
        self.selected.setText(trn("{count:,} selected", "{count:,} selected", count))
        self.selected.setVisible(count > 1)

    def show_job(self, has_fields: bool) -> None:
        self._usual_keys = _FIELD_KEYS if has_fields else _KEYS
        self.show_keys(is_editing=False)

    def explain_suggestions(self) -> None:
        self._usual_keys = _SUGGESTION_KEYS
        self.show_keys(self._is_editing)

    def show_keys(self, is_editing: bool) -> None:
        self._is_editing = is_editing
        self._keys.setText(caption_editor.KEYS if is_editing else self._usual_keys)

    def show_doubts(self, picture: DisplayRow | None, titles: Sequence[str]) -> None:
        cells = picture.cells if picture else ()
        lines: list[str] = [
            tr("{title}: {text}", title=title, text=cell.doubts)
            for title, cell in zip(titles, cells, strict=False)
            if cell.doubts
        ]
        lines += [cell.note for cell in cells if cell.state == "failed"][:1]  # a cell may cut it
        text = "\n".join(lines)
        self.doubts.setText(text[:_MOST_DOUBT] + "…" * (len(text) > _MOST_DOUBT))
        self._doubts_strip.setVisible(bool(lines))

    def _show_left_out(self) -> None:
        text = tr("These are in the folder, and have no answers in this job.")
        job_actions.Report(self, tr("What was left out"), text, [*self._left_out.sentences(most_names=100)]).open_once()
