"""Each screen and dialog, by keyboard, in large text and high contrast; and the list of keys."""

import re

import pytest
from hypothesis import given, strategies
from PySide6.QtCore import QPoint, QRect, QSize, Qt
from PySide6.QtGui import QColor, QFont, QPalette, QShortcut
from PySide6.QtWidgets import QDialog, QLabel, QLineEdit, QMenu, QPlainTextEdit, QPushButton

from desktop_vlm.models import store
from desktop_vlm.settings import save_settings
from desktop_vlm.ui.accessibility.shortcuts import commands
from desktop_vlm.ui.widgets.basic import column, order_tabs
from desktop_vlm.ui.widgets.colours import Colours, palette_of
from desktop_vlm.ui.widgets.theme import apply_theme
from tests.support import audit
from tests.support.every_screen import visit_every_screen
from tests.support.folder_window import dialog_of


@pytest.fixture
def large_text(qapp):
    usual = qapp.font()
    qapp.setFont(QFont(usual.family(), 16))
    yield
    qapp.setFont(usual)
    apply_theme("system")


def faults_of(window, least_contrast):
    """Pressing keys lets background tasks report. If one of them changes the screen, it is looked at again."""
    for _ in range(4):
        before = audit.controls_on_show(window)
        looks = audit.misfits(window) + audit.faint_text(window, least_contrast)
        faults = looks + audit.clashes(window) + audit.keyboard_faults(window)
        if not faults or audit.controls_on_show(window) == before:
            break
    return faults


def test_all_fit_can_be_read_and_work_by_keyboard(qtbot, large_text, open_window, tiny, tmp_path):
    save_settings(theme="contrast", max_tokens=24, device="cpu")
    window, found, kinds = open_window("smolvlm-256m"), {}, set()
    window.resize(*audit.ROOM)

    def visit(name, shown):
        assert shown.screen().availableGeometry().contains(QRect(QPoint(), shown.size()))
        shown.resize(shown.size().boundedTo(QSize(*audit.ROOM)))  # as a smaller screen than this one would have it
        kinds.add(type(shown))
        found[name] = faults_of(shown, least_contrast=7)

    visit_every_screen(qtbot, window, store.locate(tiny), tmp_path / "photos", visit)
    assert not (faults := [f"{name}: {fault}" for name in found for fault in found[name]]), "\n".join(faults)
    ours = {kind for kind in QDialog.__subclasses__() if kind.__module__.startswith("desktop_vlm.")}
    assert {kind.__name__ for kind in ours - kinds} <= {"RegionPicker"}, (
        "a new dialog belongs in every_screen.py"
    )  # that one is the screen itself


def test_those_checks_find_what_they_look_for(qtbot):
    dialog, faint, trap = QDialog(), QLabel("Hard to read"), QPlainTextEdit(accessibleName="Notes")
    first, second, plain, lost = map(QPushButton, ("&Save", "&Send", "Plain", "Lost and far too long"))
    dialog.setLayout(column(first, second, plain, unnamed := QLineEdit(), trap, lost, faint))
    order_tabs(plain, second, first, unnamed, trap)
    faint.setStyleSheet("color: #999; background: white")
    plain.setStyleSheet("border: none; outline: none")
    lost.setFixedWidth(40)
    dialog.setMinimumWidth(1380)
    qtbot.addWidget(dialog)
    with qtbot.waitActive(dialog):
        dialog.show()
        dialog.activateWindow()
    plain.setFocus()
    faults = "\n".join(faults_of(dialog, least_contrast=4.5))
    for expected in (
        *("it takes 1380", "too long” is cut off", "read” has a contrast of 2.8", "Alt\\+S is for", "trapped in"),
        *("“” has no name", "never reaches QPushButton “Lost", "goes backwards", "“Plain” does not show the focus"),
    ):
        assert re.search(expected, faults), faults


def test_every_action_has_keys_of_its_own_and_f1_lists_them_all(qtbot, open_window):
    window = open_window("smolvlm-256m")
    actions = [each for top in window.menuBar().actions() for each in commands(top.menu())]
    assert [each.text() for each in actions if each.shortcut().isEmpty() or "&" not in each.text()] == []
    keys = [keys.toString() for each in actions for keys in each.shortcuts()]
    assert sorted(keys) == sorted(set(keys))
    assert not [menu.title() for menu in window.menuBar().findChildren(QMenu) if menu.title() and menu.isEmpty()]

    qtbot.keyClick(window, Qt.Key.Key_F1)
    dialog = dialog_of(qtbot)

    def listed():
        items = map(dialog.list.topLevelItem, range(dialog.list.topLevelItemCount()))
        return [tuple(map(item.text, range(3))) for item in items]

    assert all(all(row) for row in listed())
    own = [each.key().toString() for each in window.findChildren(QShortcut)]
    assert {*keys, *own} <= {each for _, spelt, _ in listed() for each in spelt.split(", ")}
    assert {
        ("Read or describe the window in front", "Meta+Shift+D", "In any program"),
        ("Open", "Ctrl+O", "File"),
        ("Edit the caption", "Return, F2", "Review a job"),
    } <= set(listed())
    qtbot.keyClicks(dialog.search, "aloud EVERY")
    qtbot.keyClick(dialog.search, Qt.Key.Key_Return)
    assert listed() == [("Read every answer aloud", "F9", "Speech")]
    assert dialog.focusWidget() is dialog.list
    dialog.close()


def check_contrast(palette, least):
    colours = Colours.of(palette)
    for ink in (colours.text, colours.quiet, colours.accent, colours.alarm, colours.good, colours.doubt):
        for ground in (colours.base, colours.window, colours.tint(ink)):
            assert audit.contrast(ink.getRgb(), ground.getRgb()) >= least
    assert audit.contrast(colours.faint.getRgb(), colours.base.getRgb()) >= 3


@pytest.mark.parametrize(("theme", "least"), [("light", 4.5), ("dark", 4.5), ("contrast", 7)])
def test_each_theme_has_its_contrast(qapp, theme, least):
    check_contrast(palette_of(theme), least)


DARK = strategies.tuples(*[strategies.integers(0, 60)] * 3)


@given(DARK, DARK, DARK, strategies.booleans())
def test_any_readable_system_palette_stays_readable(qapp, window, base, text, is_dark):
    palette, role = QPalette(), QPalette.ColorRole
    for part, rgb, is_light in (
        (role.Window, window, not is_dark),
        (role.Base, base, not is_dark),
        (role.Text, text, is_dark),
    ):
        palette.setColor(part, QColor(*(255 - each if is_light else each for each in rgb)))
    check_contrast(palette, 4.5)


def test_a_theme_reaches_an_open_dialog_and_can_be_left_again(qtbot, open_window):
    def lightness():
        return [each.grab().toImage().pixelColor(5, each.height() - 5).lightness() for each in (window.welcome, dialog)]

    window = open_window("smolvlm-256m")
    window.accessibility.show_keys()
    dialog = dialog_of(qtbot)
    window.preferences.change(theme="contrast")
    assert lightness() == [0, 0]
    window.preferences.change(theme="system")
    assert min(lightness()) > 200
    dialog.close()
