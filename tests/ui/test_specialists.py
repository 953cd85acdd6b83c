"""Offering and getting the specialists in the real window, and what it does with them."""

import pytest
from PIL import Image, ImageDraw
from PySide6.QtCore import QPointF, Qt

from desktop_vlm import paths
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DETECTOR, EMBEDDER, SEGMENTER, find_entry
from desktop_vlm.settings import save_settings
from desktop_vlm.ui.accessibility import announcer
from desktop_vlm.ui.models.specialist_offers import GetButton
from scripts.drawings import draw_street
from tests.support import clipseg, pictures, tiny_reader
from tests.support.folder_window import save_as
from tests.support.window import PATIENCE, click, drop, finished, first_run_sheet, type_question

SIGN, CAR = (0.17, 0.46), (0.5, 0.8)  # a point of each in the drawing


@pytest.fixture
def said(monkeypatch):
    monkeypatch.setattr(announcer, "listeners", [(said := []).append])
    return said


@pytest.fixture
def street(qtbot, open_window, tiny, tmp_path):
    """Opens a window on the drawing."""

    def opener(**settings):
        save_settings(max_tokens=2, device="cpu", **settings)
        draw_street(file := tmp_path / "street.png")
        drop(window := open_window(tiny), file)
        qtbot.waitUntil(window.chat_panel.describe_button.isEnabled, timeout=PATIENCE)
        return window

    return opener


def look_for(qtbot, window, words):
    bar = window.workspace.where_bar
    qtbot.keySequence(window, "Ctrl+Shift+W")
    qtbot.keyClicks(window.focusWidget(), f"{words}\r")
    qtbot.waitUntil(lambda: not bar.task_queue.is_busy, timeout=PATIENCE)
    return bar


def holds(box, point):
    return box.left < point[0] < box.right and box.top < point[1] < box.bottom


def kept_of_pictures():
    return [file for folder in (paths.features(), paths.index()) for file in folder.rglob("*") if file.is_file()]


def test_a_missing_specialist_is_offered_once_ever_but_each_time_that_it_is_needed(qtbot, street, hub):
    window = street()
    exchange = type_question(qtbot, window, "How many cars are there?")
    finished(qtbot, window)
    assert "167 MB" in window.banner_text.text() and window.offer_button.text() == "Get DETR ResNet-50"
    assert "not counted" in exchange.note.text() and "desktop-vlm" not in exchange.spoken()
    window.close()

    window = street()
    type_question(qtbot, window, "How many cars are there?")
    finished(qtbot, window)
    assert not window.offer_button.isVisible()
    look_for(qtbot, window, "the car")
    assert window.offer_button.isVisible() and "“the car”" in window.banner_text.text()
    assert not hub.requests


def test_clipseg_is_got_by_the_button_and_its_mask_fits_the_file_however_that_is_rotated(
    qtbot, open_window, tiny, hub, said, tmp_path
):
    hub.add(find_entry(SEGMENTER).hub_id, clipseg.write_colour_finder(tmp_path / "published"))
    scene = Image.new("RGB", (600, 400), "white")
    ImageDraw.Draw(scene).circle((110, 100), 70, "red")
    drop(window := open_window(tiny), pictures.saved(scene, tmp_path / "disc.png"))
    qtbot.waitUntil(window.chat_panel.describe_button.isEnabled, timeout=PATIENCE)
    qtbot.keySequence(window, "Ctrl+]")
    bar, viewer = look_for(qtbot, window, "the red patch"), window.image_panel.viewer
    click(qtbot, window.offer_button)
    qtbot.waitUntil(bar.save_button.isEnabled, timeout=PATIENCE)
    assert "Found: red patch, at the top right." in said
    disc = viewer.placing.map(QPointF(110 / 600, 100 / 400)).toPoint()
    assert viewer.grab().toImage().pixelColor(disc).green() > 50  # tinted

    save_as(tmp_path / "mask.png")
    click(qtbot, bar.save_button)
    qtbot.waitUntil(lambda: "The mask was saved" in window.banner_text.text())
    with Image.open(tmp_path / "mask.png") as mask:
        assert (mask.size, mask.getpixel((110, 100)), mask.getpixel((490, 300))) == ((600, 400), 255, 0)


def test_the_first_run_gets_the_extras_that_are_ticked_and_no_others(qtbot, open_window, hub, said, tmp_path):
    hub.add("HuggingFaceTB/SmolVLM-500M-Instruct")
    tiny_reader.publish(hub, tmp_path / "published")
    window = open_window("smolvlm-500m")
    window.welcome.layout().addWidget(button := GetButton(window.offers, SEGMENTER))
    qtbot.waitUntil(button.isVisible)
    sheet = first_run_sheet(qtbot, window)
    assert "commercial use" in button.accessibleDescription()
    qtbot.keyClick(sheet.boxes[DETECTOR], Qt.Key.Key_Space)
    click(qtbot, sheet.button)
    qtbot.waitUntil(lambda: window.chat_panel.isVisible() and not window.library.is_working, timeout=PATIENCE)
    asked = "".join(request.path for request in hub.requests)
    # This hub has none of them, and the model is fetched all the same.
    assert [find_entry(name).hub_id in asked for name in (DETECTOR, EMBEDDER, SEGMENTER)] == [True, False, False]
    assert "could not be fetched" in window.banner_text.text()


def test_the_detector_points_counts_and_masks_and_leaves_nothing_in_private(
    qtbot, with_detector, street, said, tmp_path
):
    window = street(is_private=True)
    bar, state = look_for(qtbot, window, "the stop sign"), window.image_panel.viewer.state
    assert said[-1].startswith("Found: stop sign, on the left.")
    assert [holds(box, SIGN) and not holds(box, CAR) for box in state.outlines.boxes] == [True]

    qtbot.keySequence(window, "Ctrl+]")
    qtbot.waitUntil(lambda: not window.chat_panel.opening)
    assert not state.outlines and not bar.save_button.isEnabled()
    qtbot.keySequence(window, "Ctrl+[")
    qtbot.waitUntil(lambda: not window.chat_panel.opening)

    look_for(qtbot, window, "a giraffe")
    assert "“a giraffe” was not found" in said[-1] and not bar.save_button.isEnabled()
    look_for(qtbot, window, "stop sign")
    save_as(tmp_path / "mask")
    qtbot.keySequence(window, "Ctrl+Shift+M")
    qtbot.waitUntil(lambda: "The mask was saved" in window.banner_text.text())
    with Image.open(tmp_path / "mask.png") as mask:
        assert mask.size == (1024, 768)
        assert [mask.getpixel((round(x * 1024), round(y * 768))) for x, y in (SIGN, CAR)] == [255, 0]

    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keyClick(bar.field, Qt.Key.Key_Escape)
    assert bar.isHidden() and not state.outlines
    type_question(qtbot, window, "How many stop signs are there?")
    finished(qtbot, window)
    qtbot.keyClick(window, Qt.Key.Key_F4)
    assert said[-1] == "Seen in the picture: stop sign, on the left"
    assert [mark.area.contains(QPointF(*SIGN)) for mark in state.evidence] == [True]
    assert not kept_of_pictures()


def test_the_embedder_gives_the_tags_and_a_rough_place(qtbot, with_embedder, street, said):
    window = street(is_private=True)
    qtbot.keySequence(window, "Ctrl+5")
    answer = finished(qtbot, window)
    assert not answer.new_tokens and {"car", "stop sign", "cartoon", "illustration"} & set(answer.text.split(", "))

    look_for(qtbot, window, "the tree")
    box, *_ = window.image_panel.viewer.state.outlines.boxes
    assert box.is_rough and box.label.endswith("(rough)") and any("tree, roughly" in each for each in said)
    assert window.offer_button.text() == "Get CLIPSeg" and "commercial use" in window.banner_text.text()
    assert not kept_of_pictures() and not store.locate(SEGMENTER).is_installed
