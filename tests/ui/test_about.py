"""The About box."""

import sys

from PySide6.QtWidgets import QPushButton

from desktop_vlm.frozen import HEADING_RULE
from desktop_vlm.ui.widgets import dialogs
from desktop_vlm.ui.window.about import About
from tests.support.window import click


def buttons(qtbot):
    qtbot.addWidget(about := About(None))
    about.show()
    return about, {button.text(): button for button in about.findChildren(QPushButton)}


def test_an_installed_program_shows_its_licences_and_its_models_as_plain_text(qtbot, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "desktop-vlm"))
    (tmp_path / "models" / "small").mkdir(parents=True)
    (tmp_path / "third-party-licences.txt").write_text(f"All\n\nQt 6\n{HEADING_RULE}\n© <b>Zoë</b>\n", "utf-8")
    (tmp_path / "models" / "small" / "third-party-licences.txt").write_text(f"Small\n{HEADING_RULE}\nApache", "utf-8")
    shown = []

    def read(dialog):
        for place in range(dialog.parts.count()):
            dialog.parts.setCurrentRow(place)
            shown.append((dialog.parts.currentItem().text(), dialog.text.toPlainText()))

    monkeypatch.setattr(dialogs, "run", read)
    _about, found = buttons(qtbot)
    click(qtbot, found["&Licences…"])
    (tmp_path / "third-party-licences.txt").unlink()
    click(qtbot, found["&Licences…"])
    assert shown[:3] == [("Summary", "All"), ("Qt 6", "© <b>Zoë</b>"), ("Small", "Apache")]
    assert "cannot be read. Install Desktop VLM again." in shown[3][1]


def test_an_install_by_pip_includes_nobody_elses_work(qtbot):
    assert list(buttons(qtbot)[1]) == ["Close"]
