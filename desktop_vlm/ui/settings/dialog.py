"""The dialog that holds the pages."""

from functools import cached_property, partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QScrollArea, QTabWidget, QWidget

from desktop_vlm.language import tr
from desktop_vlm.ui.settings.devices import DevicesPage
from desktop_vlm.ui.settings.form import Host, W
from desktop_vlm.ui.settings.pages import AnswersPage, PowerPage, WindowPage
from desktop_vlm.ui.settings.reading import ReadingPage
from desktop_vlm.ui.settings.sharing import SharingPage
from desktop_vlm.ui.settings.storage import StoragePage
from desktop_vlm.ui.settings.voice import VoicePage
from desktop_vlm.ui.system.tasks import TaskQueue
from desktop_vlm.ui.widgets.basic import button, column, fit_screen, order_tabs, row

_MARGIN = 16


class SettingsDialog(QDialog):
    """A page is made when it is first needed. All at once, they would hold up the window."""

    def __init__(self, host: Host, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(tr("Settings"))
        self.setObjectName("dialog")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._host, self._task_queue = host, TaskQueue(self)
        titles = {
            "answers": tr("&Answers"),
            "reading": tr("&Reading"),
            "voice": tr("&Voice"),
            "devices": tr("&Device"),
            "look": tr("&Window"),
            "power": tr("&Power"),
            "sharing": tr("S&haring"),
            "storage": tr("Privacy and &storage"),
        }
        self.tabs, self.close_button = QTabWidget(documentMode=True), button(tr("Close"), self.accept, "primary")
        self.setLayout(column(self.tabs, row(None, self.close_button), margin=_MARGIN, spacing=12))
        self.tabs.setAccessibleName(tr("Settings"))
        self.tabs.tabBar().setAccessibleName(tr("Pages"))
        self.tabs.tabBar().setExpanding(False)
        self.tabs.tabBar().setDrawBase(False)
        self._scrollers = {name: _scroller(title.replace("&", "")) for name, title in titles.items()}
        for name, title in titles.items():
            self.tabs.addTab(self._scrollers[name], title)
        self.tabs.currentChanged.connect(self._make_page)
        self._make_page(0)
        metrics = self.fontMetrics()
        self.tabs.ensurePolished()
        width = max(metrics.averageCharWidth() * 100, self.tabs.tabBar().sizeHint().width() + 2 * _MARGIN)
        fit_screen(self, width, metrics.height() * 37)
        self.close_button.setDefault(True)
        self.tabs.setFocus()
        host.library.look()

    @cached_property
    def answers(self) -> AnswersPage:
        host, use = self._host, partial(self._host.model_actions.act, "use")
        return self._put("answers", AnswersPage(host.model_controller, host.library, use, self._show_models))

    @cached_property
    def reading(self) -> ReadingPage:
        return self._put("reading", ReadingPage(self._host.preferences, self._host.library))

    @cached_property
    def voice(self) -> VoicePage:
        return self._put("voice", VoicePage(self._host.preferences, self._host.library))

    @cached_property
    def devices(self) -> DevicesPage:
        return self._put("devices", DevicesPage(self._host.model_controller))

    @cached_property
    def look(self) -> WindowPage:
        return self._put(
            "look", WindowPage(self._host.preferences, self._host.accessibility.hotkey, self._host.accessibility.voice)
        )

    @cached_property
    def power(self) -> PowerPage:
        return self._put("power", PowerPage(self._host.preferences))

    @cached_property
    def sharing(self) -> SharingPage:
        return self._put("sharing", SharingPage(self._host.preferences, self._host.sharing))

    @cached_property
    def storage(self) -> StoragePage:
        return self._put("storage", StoragePage(self._host, self._task_queue))

    def show_page(self, page: QWidget) -> None:
        self.tabs.setCurrentWidget(next(each for each in self._scrollers.values() if each.isAncestorOf(page)))

    def done(self, result: int) -> None:
        self.answers.finish()
        self._host.model_controller.stop_survey()
        self._task_queue.close()
        super().done(result)

    def _make_page(self, place: int) -> None:
        getattr(self, [*self._scrollers][place])

    def _put(self, name: str, page: W) -> W:
        inside = QWidget()
        inside.setObjectName("listing")
        self._scrollers[name].setWidget(inside)
        inside.setLayout(column(page, None, margin=14))
        inside.show()
        controls = [each for each in inside.findChildren(QWidget) if _takes_tab(each)]
        order_tabs(self.tabs.tabBar(), *controls)  # or a new page would come after Close
        return page

    def _show_models(self) -> None:
        self.accept()
        self._host.show_models()


def _scroller(name: str) -> QScrollArea:
    """For large fonts and small screens. It follows the focus of its controls."""
    scroller = QScrollArea(widgetResizable=True)
    scroller.setObjectName("listing")
    scroller.setAccessibleName(name)
    scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return scroller


def _takes_tab(widget: QWidget) -> bool:
    return (
        bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus)
        and not widget.focusProxy()
        and widget.window().inherits("QDialog")
    )
