"""The real app in a process of its own, worked by real key presses and known only through AT-SPI."""

import os
import re
import sys

import pytest

from desktop_vlm import paths
from desktop_vlm.settings import save_settings
from tests.support import letters, pdfs, pictures, screen_reader
from tests.support.person import person_using
from tests.support.processes import COMMAND, wait_for

pytestmark = pytest.mark.skipif(not os.access(screen_reader.LAUNCHER, os.X_OK), reason="needs at-spi2-core")
CARELESS = """
from itertools import count
from PySide6.QtWidgets import QApplication, QLineEdit, QPushButton, QWidget
from desktop_vlm.ui.accessibility.announcer import NotificationFallback, announce
from desktop_vlm.ui.widgets.basic import row
app, window, painted = QApplication([]), QWidget(windowTitle="Careless"), QWidget(accessibleName="Map")
painted.setFocusPolicy(QLineEdit().focusPolicy())
named, old, numbers = QPushButton("Named"), NotificationFallback(window), count(1)
named.clicked.connect(lambda: announce(window, f"News {next(numbers)}"))
window.setLayout(row(named, QPushButton("+"), QLineEdit(), painted))
window.show()
app.exec()
"""


def test_unnamed_controls_are_found_and_a_reader_as_old_as_orca_43_is_given_notifications():
    events = ("object:state-changed:focused", "object:state-changed:showing")
    with person_using(sys.executable, "-c", CARELESS, events=events) as person:
        person.reach("Named")
        person.press("space " * 12)
        (news,) = (node for node in person.inspect("News 12") if node.name == "News 12")
        assert news.above[-1] == "notification"
    assert person.faults == [
        "a push button with no name, in Careless",
        "a text with no name, in Careless",
        "Map has no role",
    ]


def test_a_letter_is_asked_about_searched_and_read_through(qapp, tiny, tmp_path):
    save_settings(max_tokens=4, device="cpu")
    with person_using(*COMMAND, "--model", str(tiny), letters.pdf(tmp_path / "letter.pdf")) as person:
        person.hear("Opened letter.pdf, 3 pages.")
        assert person.hear("That was page 1 of 3").startswith("Dear Ms Okafor,\nYour order from the harbour shop")
        person.reach("Your question")
        person.enter("What is the amount due?")
        assert person.hear("Page 3 says: “Amount due: 41.20”").startswith("41.20")
        person.press("F4")
        wait_for(lambda: person.reader.heard()[-1] == "Page 3 says: “Amount due: 41.20”")
        person.inspect("Show on the page")
        person.press("ctrl+f", "Find in the text")
        person.enter("okafor")
        person.hear("Page 1: Dear Ms Okafor,")
        person.inspect("Page 2")
        person.press("Escape", "Picture: letter.pdf, page 1")
        person.press("ctrl+shift+i")
        assert person.reader.text(person.reach("Text on the page")).splitlines() == [
            text for _, _, text in letters.PAGES[0]
        ]
        person.press("alt+Down")
        person.hear("There is no voice")
        person.press("alt+Down")
        person.hear("Your order from the harbour shop")
    assert not person.faults, set(person.faults)


def test_from_the_first_run_to_an_exported_answer_and_then_everywhere_else(hub, tmp_path):
    hub.add("HuggingFaceTB/SmolVLM-500M-Instruct")
    hold = hub.hold()
    save_settings(max_tokens=24, device="cpu", narrates=False)
    (folder := tmp_path / "photos").mkdir()
    picture = pictures.saved(pictures.noise(), folder / "quay.png")
    pdfs.write(tmp_path / "pages.pdf")
    paths.logs().mkdir()
    (paths.logs() / "crash.txt").write_text("Fatal Python error: Aborted\n")  # for the dialog that tells of it
    with person_using(*COMMAND, "--model", "smolvlm-500m") as person:
        person.inspect("Copy details")
        person.press("Escape", "Ask about a picture")
        person.inspect("Welcome")
        assert {"Read the post", "Sample: A letter", "Take a photo with the camera", "Settings"} <= {*person.walk()}
        person.look_into("ctrl+slash", "Topics")
        person.press("Return", "Download ")
        person.inspect("Language model")
        assert "Choose another model" in person.walk()
        person.press("Return")
        person.hear("Downloading: ")
        hold.release()
        person.reach("Your question")
        person.inspect("Open a picture")

        person.press("ctrl+o", "File name")
        person.enter(picture)
        person.hear("Opened quay.png")
        person.reach("Your question")
        person.enter("What is it?")
        announcement = person.hear("The model is unsure")
        person.press("F7")
        answer = person.reader.text(person.reach("Answer$")).strip()
        assert len(answer) > 10
        assert announcement.startswith(answer)
        person.inspect("Copy answer")

        person.press("ctrl+s", "File name")
        person.enter(tmp_path / "said.md")
        person.hear("Exported the conversation")
        exported = (tmp_path / "said.md").read_text("utf-8")
        assert "What is it?" in exported
        assert re.sub(r"[\W_]", "", answer) in re.sub(r"[\W_]", "", exported)  # its nonsense may hold Markdown
        assert "notification" not in [node.role for node in person.inspect("Dismiss")]
        assert [each for each in person.reader.heard() if each.strip() in answer or answer[:8] in each] == [
            announcement
        ]

        person.press("ctrl+shift+h", "Search the history")
        person.inspect("Private mode")
        person.look_into("ctrl+shift+d", "Delete this conversation")
        person.look_into("ctrl+shift+p", "Saved prompts")
        person.look_into("F1", "Read or describe the window in front")
        person.look_into("shift+F1", "About")
        person.press("ctrl+comma")
        for page in (
            "Temperature",
            "Script",
            "Speech model",
            "Check devices",
            "System-wide",
            "Rest the model",
            "Share the model",
            "Private mode",
        ):
            person.inspect(page)
            person.press("ctrl+Tab")
        person.press("Escape", "Search the history")
        person.press("ctrl+o", "File name")
        person.enter(tmp_path / "pages.pdf")
        person.hear("Opened pages.pdf")
        person.reach("Your question")
        person.inspect("Next page")
        person.look_into("ctrl+g", "Capture the screen$")

        person.press("ctrl+l", "Back")
        person.inspect("Get SmolVLM 256M")
        person.look_into("alt+t", "Open the tokens page")
        person.look_into("alt+u", "Hub id")

        person.press("ctrl+shift+f", "Directory")
        person.enter(folder)
        person.inspect("1 picture")
        person.tab_to("My own wording")
        person.look_into("Return", "Save a prompt")
        person.tab_to("More options")
        person.press("space")
        person.tab_to("Add a question")
        person.press("Return", "Question")
        person.type("Is it red?")
        person.inspect("Remove")
        person.tab_to("Open and start")
        person.press("Return")
        person.hear("The folder job is finished")
        person.inspect("Finished 1 picture")
        person.press("ctrl+2 ctrl+h", "Find")
        person.inspect("Table of answers")
        person.look_into("ctrl+s", "1 new")
        person.press("ctrl+j")
        person.inspect("Review")
    assert not person.faults, set(person.faults)


def test_captions_are_edited_photos_rated_and_receipts_checked(qapp, tiny, tmp_path):
    def start(folder, steps, job):
        person.press("ctrl+shift+f", "Directory")
        person.enter(folder)
        person.reach("Training captions")
        for name in ("Photo library", "Receipts and documents", "My own questions", "Training captions")[:steps]:
            person.press("Down", name)
        person.inspect(job)
        person.walk()
        person.press("Return")

    for folder in (photos := tmp_path / "photos", bills := tmp_path / "bills"):
        folder.mkdir()
    for number in (1, 2):
        pictures.saved(pictures.noise(number), photos / f"{number}.png")
        (photos / f"{number}.txt").write_text("boat, quay")
        letters.pdf(bills / f"{number}.pdf", [[(30, 50, "HARBOUR SHOP"), (30, 100, f"Total: {number}.50 EUR")]])
    with person_using(*COMMAND, "--model", str(tiny)) as person:
        person.reach("Your question")
        start(photos, 4, "Trigger word")
        person.reach(r"1\.png\. boat, quay")
        person.press("3")
        person.hear("3 stars")
        assert {"Add tags", "Tags", "Write files…", "Photo tools"} <= {*person.walk()}
        person.press("ctrl+t", "Add tags")
        person.enter("gull")
        person.hear("Add “gull”: 1 picture changed.")
        person.tab_to("Tags$|boat")
        person.press("Right", "quay")
        person.press("Delete ctrl+z")
        person.hear("Undone: Remove “quay”")
        person.press("ctrl+shift+t", "Find a tag")
        person.inspect("boat, in 2 pictures")

        start(bills, 2, "Add a column")
        person.hear("The folder job is finished")
        person.inspect("The picture of this row")
        person.press("ctrl+shift+c")
        assert "4.00 EUR" in person.hear("Sum of 2 rows")
        assert {"Next to review", "Export table…"} <= {*person.walk()}
    assert not person.faults, set(person.faults)
