"""What is wrong with a window or dialog as it stands, for someone without a mouse or with poor sight."""

from collections import defaultdict
from itertools import pairwise

import numpy as np
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QAccessible, QImage, QKeySequence, QShortcut
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QComboBox,
    QDialog,
    QLabel,
    QLineEdit,
    QMainWindow,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QRadioButton,
    QScrollArea,
    QSizePolicy,
    QTabBar,
    QTextEdit,
    QWidget,
)

from desktop_vlm.ui.accessibility.controller import part_of
from desktop_vlm.ui.accessibility.shortcuts import commands

ROOM = (1366, 720)  # of 1366 by 768, under a title bar
_CARET = Qt.TextInteractionFlag.TextSelectableByKeyboard


def contrast(first, second):
    """WCAG 2's ratio, of colours or arrays of them as 0 to 255."""

    def luminance(colour):
        share = np.asarray(colour)[..., :3] / 255
        return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4) @ (0.2126, 0.7152, 0.0722)

    one, other = luminance(first) + 0.05, luminance(second) + 0.05
    return np.maximum(one / other, other / one)


def name_of(widget):
    face = QAccessible.queryAccessibleInterface(widget)
    return widget.accessibleName() or (face.text(QAccessible.Text.Name) if face else "")


def _called(widget):
    return f"{type(widget).__name__} “{name_of(widget)[:40]}”"


def _shown(window, kind):
    return [each for each in window.findChildren(kind) if each.isVisible() and each.window() is window]


def _place(widget):
    return QRect(widget.mapTo(widget.window(), QPoint()), widget.size())


def _pixels(widget):
    image = widget.window().grab(_place(widget)).toImage().convertToFormat(QImage.Format.Format_RGBA8888)
    return np.frombuffer(image.constBits(), np.uint8).reshape(-1, 4).copy()


def controls_on_show(window):
    """Two of these differ if something came, went, grew or was switched on in between."""
    return [(each, each.size(), each.isEnabled()) for each in _shown(window, QWidget)]


def press_tab_all_round(window):
    stops = []
    while (widget := QApplication.focusWidget()) and widget not in stops:
        stops.append(widget)
        QTest.keyClick(window.windowHandle(), Qt.Key.Key_Tab)
    return stops


def keyboard_faults(window):
    start, stops = window.focusWidget(), press_tab_all_round(window)
    if not stops:
        return ["nothing has the focus"]
    faults = [f"Tab is trapped in {_called(stops[-1])}"] * (QApplication.focusWidget() is not start)
    faults += [f"{_called(each)} has no name" for each in stops if not any(map(str.isalnum, name_of(each)))]
    for each in stops:
        if isinstance(each, QTextEdit | QPlainTextEdit) and not each.textInteractionFlags() & _CARET:
            faults.append(f"{_called(each)} has no caret to read by")
    for each in _shown(window, QAbstractButton):
        by_arrows = isinstance(each, QRadioButton) or (each.group() and each.group().exclusive())
        is_part = isinstance(each.parent(), QLineEdit | QAbstractItemView)  # a field's own button, or a table's corner
        if each.isEnabled() and each not in stops and not by_arrows and not is_part:
            faults.append(f"Tab never reaches {_called(each)}")
    # Within a part, each step goes rightwards or downwards, but for the one that starts again at the top.
    back = []
    for one, two in (steps := list(pairwise([*stops, stops[0]]))):
        old, new = _place(one), _place(two)
        if new.left() < old.right() and new.top() < old.center().y() and _are_neighbours(one, two):
            back.append(f"{_called(one)} to {_called(two)}")
    parts = [part_of(two) for one, two in steps if part_of(one) is not part_of(two)]
    is_dialog_or_one_part = isinstance(window, QDialog) or not parts
    faults += [f"Tab goes backwards from {'; '.join(back)}"] * (len(back) > is_dialog_or_one_part)
    faults += [f"Tab comes twice to “{part.objectName()}”" for part in {*parts} - {None} if parts.count(part) > 1]
    faults += [f"{_called(each)} does not show the focus" for each in stops if not _shows_focus(each)]
    start.setFocus()
    return faults


def _are_neighbours(one, two):
    areas = _shown(one.window(), QScrollArea)
    scroll_together = all(area.isAncestorOf(one) == area.isAncestorOf(two) for area in areas)
    return part_of(one) is part_of(two) and scroll_together and not one.isAncestorOf(two)


def _shows_focus(widget):
    """By a caret, or by as many pixels as would go round a small button, changed by 3 to 1."""

    if isinstance(widget, QLineEdit | QTextEdit) and not widget.isReadOnly():
        return True
    widget.setFocus(Qt.FocusReason.TabFocusReason)
    for area in _shown(widget.window(), QScrollArea):
        area.ensureWidgetVisible(widget)
    focused = _pixels(widget)
    widget.clearFocus()
    differ = (focused != (plain := _pixels(widget))).any(axis=1)
    return (contrast(focused[differ], plain[differ]) >= 3).sum() >= 100


def faint_text(window, least):
    """As painted: the ink that stands out most from the commonest colour, edges aside."""
    image = window.grab().toImage().convertToFormat(QImage.Format.Format_RGB32)
    pixels, faults = np.frombuffer(image.constBits(), np.uint32).reshape(image.height(), image.width()), []
    for each in _shown(window, QLabel) + _shown(window, QPushButton):
        is_whole = each.visibleRegion().boundingRect() == each.rect()
        if each.isEnabled() and is_whole and sum(map(str.isalnum, each.text())) > 2:
            left, top, right, bottom = (round(side * image.devicePixelRatio()) for side in _place(each).getCoords())
            edge = 4 * isinstance(each, QPushButton)
            colours, counts = np.unique(
                pixels[top + edge : bottom - edge, left + edge : right - edge], return_counts=True
            )
            colours = colours[:, None] >> (16, 8, 0) & 255
            if (ratio := contrast(colours, colours[counts.argmax()]).max()) < least:
                faults.append(f"{_called(each)} has a contrast of {ratio:.1f}")
    return faults


def clashes(window):
    """Keys that two things on show would both answer to; for which Qt does neither."""
    owners = defaultdict(list)
    if isinstance(window, QMainWindow):
        for top in window.menuBar().actions():
            owners[QKeySequence.mnemonic(top.text()).toString()].append(top.text())
            for action in commands(top.menu()):
                for keys in action.shortcuts() * action.isEnabled():
                    owners[keys.toString()].append(action.text())
        for menu in window.menuBar().findChildren(QMenu):
            for action in menu.actions():
                if letter := QKeySequence.mnemonic(action.text()).toString():
                    owners[f"{letter} in {menu.title()}"].append(action.text())
    for each in window.findChildren(QShortcut):
        if each.isEnabled() and each.parent().isVisible() and each.parent().window() is window:
            owners[each.key().toString()].append(each.whatsThis())
    for each in _shown(window, QWidget):
        if isinstance(each, QAbstractButton) or (isinstance(each, QLabel) and each.buddy()):
            owners[QKeySequence.mnemonic(each.text()).toString()].append(each.text())
    for text in (bar.tabText(place) for bar in _shown(window, QTabBar) for place in range(bar.count())):
        owners[QKeySequence.mnemonic(text).toString()].append(text)
    return [f"{keys} is for {' and '.join(names)}" for keys, names in owners.items() if keys and len(names) > 1]


def misfits(window):
    needed = window.minimumSizeHint().expandedTo(window.size())
    faults = [f"it takes {needed.width()} by {needed.height()}"] * (
        needed.width() > ROOM[0] or needed.height() > ROOM[1]
    )
    for each in _shown(window, QWidget):
        is_elastic = each.sizePolicy().horizontalPolicy() == QSizePolicy.Policy.Ignored
        if isinstance(each, QLabel) and each.wordWrap():
            is_cut = bool(each.text()) and each.heightForWidth(each.width()) > each.height()
        elif isinstance(each, QAbstractButton | QLabel | QComboBox) and not isinstance(each.parent(), QLineEdit):
            wish = each.minimumSizeHint()
            is_cut = wish.height() > each.height() or (wish.width() > each.width() and not is_elastic)
        else:
            is_cut = isinstance(each, QScrollArea) and each.horizontalScrollBar().maximum() > 0
        faults += [f"{_called(each)} is cut off"] * is_cut
    return faults
