"""The welcome screen, the toolbar, the samples and the guide."""

import re
import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence

from desktop_vlm import paths
from desktop_vlm.ui.accessibility.shortcuts import all_keys
from desktop_vlm.ui.help.samples import SAMPLES, sample_folder
from desktop_vlm.ui.help.topics import TOPICS
from tests.support import pictures
from tests.support.messages import messages
from tests.support.window import PATIENCE, click, finished

# As scripts/drawings.py draws them. The other two samples take long to read.
ANSWERS = {"lighthouse": ("red", "yes", "sun"), "receipt": ("18.70", "2025-03-14", "6.50")}


def test_even_the_smallest_model_answers_the_questions_that_the_samples_suggest(qtbot, open_window, real):
    window = open_window(real)
    for sample in (each for each in SAMPLES if each.name in ANSWERS):
        click(qtbot, window.toolbar.buttons["home"])
        click(qtbot, window.welcome.samples.buttons[sample.name])
        qtbot.waitUntil(window.chat_panel.suggestions.isVisible, timeout=PATIENCE)
        for button, expected in zip(window.chat_panel.suggestions.buttons, ANSWERS[sample.name], strict=True):
            click(qtbot, button)
            assert expected in finished(qtbot, window).text.lower(), button.text()
        assert not window.chat_panel.suggestions.isVisible()


def test_prompts_speeds_and_devices_are_under_details(qtbot, open_window, tiny, tmp_path):
    window = open_window(tiny)
    window.open_pictures([pictures.saved(pictures.noise(), tmp_path / "a.png")])
    window.chat_panel.describe()
    qtbot.waitUntil(lambda: bool(window.chat_panel.last_spoken()), timeout=PATIENCE)
    turn = window.chat_panel.transcript.exchanges[0]
    assert turn.asked.toPlainText() == "Describe it"
    assert not turn.details.isVisible() and not window.chat_panel.suggestions.isVisible()
    qtbot.keyClick(turn.details_button, Qt.Key.Key_Space)
    assert turn.details.isVisible()
    assert all(words in turn.details.text() for words in ("CPU", "tokens a second", "one-sentence caption"))


@pytest.mark.parametrize("job", ["photos", "receipts"])
def test_the_guide_opens_a_copy_of_the_samples_for_its_job_with_no_model_or_network(qtbot, open_window, hub, job):
    window = open_window("smolvlm-500m")
    click(qtbot, window.welcome.guide_button)
    window.help.guide.topics.setCurrentRow([topic.job for topic in TOPICS].index(job))
    click(qtbot, window.help.guide.try_button)
    setup = window.folders.setup
    qtbot.waitUntil(lambda: setup.isVisible() and ("6" if job == "receipts" else "11") in setup.folder.count.text())
    assert setup.jobs.key == job and not hub.requests
    assert [path.is_relative_to(paths.home()) for path in setup.folder.paths] == [True]


def test_samples_that_were_changed_are_kept_and_those_that_were_deleted_come_back():
    folder = sample_folder("captions")
    shutil.copyfile(folder / "car.png", folder / "apple.png")
    (folder / "fish.png").unlink()
    assert sample_folder("captions") == folder and (folder / "fish.png").exists()
    assert (folder / "apple.png").read_bytes() == (folder / "car.png").read_bytes()


def test_the_guide_and_the_toolbar_name_only_keys_and_controls_that_exist(open_window):
    window = open_window("smolvlm-500m")
    keys = {each for key in all_keys(window) for each in key.keys.split(", ")} | {window.preferences.current.hotkey}
    names = {text.replace("&", "").removesuffix("…") for text in messages() if isinstance(text, str)}
    guide = " ".join(text for topic in TOPICS for text in (*topic.steps, topic.note))
    tips = " ".join(button.toolTip() for button in window.toolbar.buttons.values())
    named = [*re.findall(r"\[(.+?)\]", guide), *re.findall(r"\((.+?)\)", tips)]
    assert len(named) > 20 and {QKeySequence(each).toString() for each in named} - keys == set()
    assert set(re.findall(r"\*(.+?)\*", guide)) - names == set()
