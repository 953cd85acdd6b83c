"""The guide: a list of topics, the steps of the chosen one, and a sample to try them on."""

import html
import re

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QDialog, QListWidget, QListWidgetItem, QTextEdit, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.accessibility.shortcuts import native
from desktop_vlm.ui.help.samples import SAMPLES
from desktop_vlm.ui.help.topics import TOPICS, Topic
from desktop_vlm.ui.widgets.basic import GAP, MARGIN, SECTION, button, column, fit_screen, label, order_tabs, row
from desktop_vlm.ui.widgets.controls import frame
from desktop_vlm.ui.widgets.icons import IconView, icon


class GuideDialog(QDialog):
    picture_chosen = Signal(str)  # a sample's file
    job_chosen = Signal(str)  # a kind of folder job, to be tried on samples

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setObjectName("dialog")
        self.setWindowTitle(tr("Guide"))
        metrics = self.fontMetrics()
        self.topics = QListWidget()
        self.topics.setObjectName("topics")
        self.topics.setAccessibleName(tr("Topics"))
        self.topics.setIconSize(QSize(metrics.height() + GAP, metrics.height()))
        for topic in TOPICS:
            item = QListWidgetItem(icon(topic.icon, "accent"), topic.title, self.topics)
            item.setSizeHint(QSize(0, metrics.height() + MARGIN))
        self.topics.setFixedWidth(max(metrics.horizontalAdvance(each.title) for each in TOPICS) + 5 * metrics.height())
        self._icon, self._title = IconView(TOPICS[0].icon, "accent", lines=2.4, is_on_tile=True), label("", "heading")
        self.text = QTextEdit(readOnly=True, tabChangesFocus=True)
        flags = Qt.TextInteractionFlag
        self.text.setTextInteractionFlags(flags.TextSelectableByMouse | flags.TextSelectableByKeyboard)
        self.text.document().setIndentWidth(metrics.horizontalAdvance("000."))
        self.try_button, close = button("", self._try, "primary"), button(tr("Close"), self.reject)
        top = row(self._icon, self._title, spacing=MARGIN, stretch=(0, 1))
        page = column(top, self.text, row(None, close, self.try_button), margin=SECTION, spacing=MARGIN)
        self.setLayout(row(frame("history", column(self.topics, margin=GAP)), page, spacing=0, stretch=(0, 1)))
        order_tabs(self.topics, self.text, close, self.try_button)
        self.topics.currentRowChanged.connect(self._show_topic)
        self.topics.setCurrentRow(0)
        fit_screen(self, metrics.averageCharWidth() * 112, metrics.height() * 29)

    def _show_topic(self, place: int) -> None:
        topic = TOPICS[place]
        self._icon.show_icon(topic.icon, "accent")
        self._title.setText(topic.title)
        self.text.setAccessibleName(topic.title)
        self.text.setHtml(_page(topic))
        self.try_button.setText(tr("Try it on a sample folder") if topic.job else tr("Try it on a sample"))
        self.try_button.setVisible(bool(topic.job or topic.sample))

    def _try(self) -> None:
        topic = TOPICS[self.topics.currentRow()]
        self.accept()
        if topic.job:
            self.job_chosen.emit(topic.job)
        else:
            self.picture_chosen.emit(str(next(each.file for each in SAMPLES if each.name == topic.sample)))


def _page(topic: Topic) -> str:
    steps = "".join(f'<li style="margin-bottom: 9px;">{_marked(step)}</li>' for step in topic.steps)
    return f"<p>{_marked(topic.purpose)}</p><ol>{steps}</ol><p>{_marked(topic.note)}</p>"


def _marked(text: str) -> str:
    """*Names of controls* and [keys] are in bold, the keys as this system writes them."""

    def bold(found: re.Match[str]) -> str:
        return f"<b>{found[1] or html.escape(native(found[2]))}</b>"

    return re.sub(r"\*([^*]+)\*|\[([^]]+)\]", bold, html.escape(text, quote=False))
