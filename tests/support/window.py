"""Using the window as a person does."""

from PySide6.QtCore import QMimeData, QPointF, QRect, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication

PATIENCE = 120_000  # ms


def drop(window, *places, keys=Qt.KeyboardModifier.NoModifier):
    data = QMimeData()
    data.setUrls([QUrl(place) if "://" in str(place) else QUrl.fromLocalFile(str(place)) for place in places])
    actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPointF(200, 200), actions, data, Qt.MouseButton.LeftButton, keys)
        QApplication.sendEvent(window.windowHandle(), event)
        assert event.isAccepted()
        assert event.dropAction() == Qt.DropAction.CopyAction


def click(qtbot, button):
    assert button.isVisible()
    assert button.isEnabled()
    qtbot.mouseClick(button, Qt.MouseButton.LeftButton)


def first_run_sheet(qtbot, window):
    """From the welcome screen, for asking about a picture."""
    if not window.first_run.sheet:
        click(qtbot, window.welcome.cards["ask"])
    qtbot.waitUntil(lambda: bool(window.first_run.sheet), timeout=PATIENCE)
    return window.first_run.sheet


def type_question(qtbot, window, text):
    qtbot.waitUntil(window.chat_panel.describe_button.isEnabled, timeout=PATIENCE)
    qtbot.keyClicks(window.chat_panel.box, text)
    qtbot.keyClick(window.chat_panel.box, Qt.Key.Key_Return)
    return window.chat_panel.transcript.exchanges[-1]


def finished(qtbot, window):
    qtbot.waitUntil(lambda: not window.chat_panel.is_answering, timeout=PATIENCE)
    exchange = window.chat_panel.transcript.exchanges[-1]
    assert not exchange.fault.isVisible(), exchange.fault.text()
    return exchange.question.answer


def is_tinted(widget, point):
    """Whether any colour is drawn over the black and white around this point."""
    image = widget.grab(QRect(point, point).adjusted(-3, -3, 3, 3)).toImage()
    return any(image.pixelColor(x, y).hsvSaturation() > 15 for x in range(7) for y in range(7))
