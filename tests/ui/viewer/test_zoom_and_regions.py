import numpy as np
import pytest
from hypothesis import given, settings, strategies
from PIL import Image
from PySide6.QtCore import QPoint, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QFont, QNativeGestureEvent, QPointingDevice, QWheelEvent
from PySide6.QtWidgets import QApplication

from desktop_vlm.pictures import loader
from desktop_vlm.types import Box
from desktop_vlm.ui.viewer.findings import show_boxes
from desktop_vlm.ui.viewer.image_loading import from_qt, to_qt
from desktop_vlm.ui.viewer.mime_data import Unsaved
from desktop_vlm.ui.viewer.viewport import Viewport
from tests.support import pdfs, pictures
from tests.support.window import click, drop, finished, type_question

MARK = QColor("#ffd23f")


def ramp(size=(1600, 1200)):
    """Each pixel tells where it is: its red is an eighth of x, and its green an eighth of y."""
    y, x = np.indices(size[::-1], np.uint16) // 8
    return Unsaved("ramp", Image.fromarray(np.dstack([x, y, 0 * x]).astype(np.uint8)))


def edges_of(picture):
    (left, top, _), (right, bottom, _) = np.asarray(picture.image, int)[[0, -1], [0, -1]] * 8
    return pytest.approx((left, top, right, bottom), abs=12)


def wheel(viewer, point, turn, pixels=(0, 0), phase=Qt.NoScrollPhase):
    place = (QPointF(point), viewer.mapToGlobal(QPointF(point)))
    event = QWheelEvent(*place, QPoint(*pixels), QPoint(0, turn), Qt.NoButton, Qt.NoModifier, phase, False)
    QApplication.sendEvent(viewer, event)


def test_wheel_and_pinch_zoom_on_what_is_pointed_at_and_a_touchpad_or_a_drag_moves(harness):
    harness.open(ramp())
    viewer, aim = harness.image_panel.viewer, harness.point(1000, 500)
    fit, under = viewer.viewport.zoom, harness.grab_at_full_detail().pixelColor(aim)
    wheel(viewer, aim, 4 * 120)
    pinch = (QPointF(aim),) * 3
    device = QPointingDevice.primaryPointingDevice()
    QApplication.sendEvent(viewer, QNativeGestureEvent(Qt.ZoomNativeGesture, device, 2, *pinch, 0.5, QPointF()))
    assert viewer.viewport.zoom == pytest.approx(fit * 1.25**4 * 1.5)
    assert harness.grab_at_full_detail().pixelColor(aim).getRgb() == pytest.approx(under.getRgb(), abs=1)

    before = harness.grab_at_full_detail()
    wheel(viewer, aim, -120, (0, -40), Qt.ScrollUpdate)
    harness.drag(aim, aim + QPoint(64, 0))
    assert harness.grab_at_full_detail().pixelColor(aim + QPoint(64, -40)) == before.pixelColor(aim)
    assert len(harness.given) == 1


def test_keys_and_buttons_zoom_and_move(qtbot, harness):
    harness.open(ramp())
    image_panel, fit = harness.image_panel, harness.image_panel.viewer.viewport.zoom
    harness.keys("Ctrl+=", "Ctrl+I", "+")
    click(qtbot, image_panel.in_button)
    click(qtbot, image_panel.out_button)
    assert image_panel.viewer.viewport.zoom == pytest.approx(2 * fit)
    harness.keys("Ctrl+I", *["Right", "Down"] * 9)
    corner = harness.grab_at_full_detail().pixelColor(image_panel.viewer.rect().bottomRight() - QPoint(3, 3))
    assert (corner.red(), corner.green()) == (199, 149)
    harness.keys("Ctrl+0")
    assert image_panel.viewer.viewport.zoom == fit
    click(qtbot, image_panel.zoom_button)
    assert image_panel.zoom_button.text() == "100%"


@pytest.fixture
def reducing(monkeypatch):
    """Pictures are reduced at a fifth of the usual size."""
    monkeypatch.setattr(loader, "USEFUL_SIDE", 800)


def test_at_full_size_the_screen_shows_the_files_own_pixels_though_it_was_reduced(harness, reducing, tmp_path):
    image = pictures.noise(size=(1680, 840))
    (picture,) = harness.open(pictures.saved(image, tmp_path / "large.bmp"))
    assert picture.image.size == (840, 420)
    harness.keys("Ctrl+0")
    drawn, at = from_qt(harness.grab_at_full_detail()).convert("RGB"), harness.point(700, 350)
    assert drawn.crop((at.x(), at.y(), at.x() + 200, at.y() + 100)) == image.crop((700, 350, 900, 450))

    harness.drag(at, at + QPoint(200, 100), keys=Qt.ShiftModifier)
    assert harness.wait_for_pictures()[0].image == image.crop((700, 350, 900, 450))
    assert not harness.faults


def test_a_box_is_drawn_resized_moved_and_taken_away(qtbot, harness):
    (whole,) = harness.open(ramp())
    with qtbot.waitSignal(harness.image_panel.question_wanted):
        harness.drag(harness.point(800, 600), harness.point(400, 200))
    (region,) = harness.wait_for_pictures()
    assert (region.name, edges_of(region)) == ("Region of ramp", (400, 200, 800, 600))
    assert [shown.picture for shown in harness.image_panel.in_view()] == [region]
    harness.drag(harness.point(800, 400), harness.point(1000, 500))
    assert edges_of(harness.wait_for_pictures()[0]) == (400, 200, 1000, 600)
    harness.drag(harness.point(700, 400), harness.point(1590, 500))
    assert edges_of(harness.wait_for_pictures()[0]) == (1000, 300, 1600, 700)
    harness.drag(harness.point(100, 100), harness.point(104, 104))  # a slip of the hand
    assert not harness.pending
    click(qtbot, harness.image_panel.box_button)
    assert harness.wait_for_pictures() == [whole]
    assert [batch[0].continues for batch in harness.given] == [False, True, True, True, True]


@pytest.mark.parametrize(("keys", "angle"), [(["Ctrl+]"], -90), (["Ctrl+["], 90), (["Ctrl+]"] * 2, 180)])
def test_a_rotated_picture_is_shown_asked_about_and_boxed_as_it_is_seen(harness, keys, angle):
    (whole,) = harness.open(ramp())
    harness.keys(*keys)
    (rotated,) = harness.wait_for_pictures()
    seen = whole.image.rotate(angle, expand=True)
    assert (rotated.name, rotated.image.tobytes()) == ("ramp, rotated", seen.tobytes())
    for zoom in ([], ["Ctrl+0"]):
        harness.keys(*zoom)
        drawn = harness.grab_at_full_detail().pixelColor(harness.point(500, 700))
        assert drawn.getRgb()[:3] == pytest.approx(seen.getpixel((500, 700)), abs=1)
    harness.drag(harness.point(500, 640), harness.point(700, 760), keys=Qt.ShiftModifier)
    (region,) = harness.wait_for_pictures()
    assert region.image.tobytes() == seen.crop((500, 640, 700, 760)).tobytes()
    harness.keys(*["Ctrl+[" if angle < 0 else "Ctrl+]"] * len(keys))
    assert harness.wait_for_pictures()[0].image.tobytes() == region.image.rotate(-angle, expand=True).tobytes()
    harness.keys("Ctrl+Shift+B")
    assert harness.wait_for_pictures() == [whole]


def test_a_box_is_made_by_keyboard(harness):
    (whole,) = harness.open(ramp())
    harness.keys("Ctrl+B", "Right", "Esc")
    assert (harness.pending, harness.image_panel.viewer.selection_box.area) == (0, None)
    harness.keys("Ctrl+B", "Right", "Right", "Shift+Up", "Shift+Left", "Return")
    assert edges_of(harness.wait_for_pictures()[0]) == (560, 300, 1280, 840)
    harness.keys("Ctrl+B", *["Up"] * 9, "Tab")
    assert edges_of(harness.wait_for_pictures()[0]) == (560, 0, 1280, 540)
    harness.keys("Ctrl+Shift+B")
    assert harness.wait_for_pictures() == [whole]


def test_a_region_of_a_file_that_has_gone_is_cut_from_the_reduced_copy_and_says_so(harness, reducing, tmp_path):
    harness.open(pictures.saved(Image.new("RGB", (1680, 840), "red"), tmp_path / "gone.png"))
    (tmp_path / "gone.png").unlink()
    harness.keys("Ctrl+B", "Return")
    assert harness.wait_for_pictures()[0].image.getcolors() == [(840 * 420, (255, 0, 0))]
    assert "reduced copy of gone.png" in harness.faults[0]


def test_two_pictures_stand_side_by_side_and_each_can_be_boxed(harness):
    def on_show():
        drawn = [pane.viewer.grab().toImage() for pane in image_panel.panes if pane.isVisible()]
        return [image.pixelColor(image.rect().center()).name() for image in drawn]

    image_panel = harness.image_panel
    red, green, blue = (Unsaved(name, Image.new("RGB", (400, 400), name)) for name in ("red", "lime", "blue"))
    harness.open(red)
    harness.open(green, add=True)
    assert on_show() == ["#ff0000", "#00ff00"]
    harness.open(blue, add=True)
    assert on_show() == ["#00ff00", "#0000ff"]
    image_panel.strip.setCurrentRow(0)
    assert [shown.picture.name for shown in image_panel.in_view()] == ["red", "blue"]
    harness.keys("Ctrl+U")
    assert on_show() == ["#ff0000"]
    harness.keys("Ctrl+U")
    QApplication.processEvents()

    names = []
    for viewer in (pane.viewer for pane in image_panel.panes):
        harness.drag(harness.point(100, 100, viewer), harness.point(300, 300, viewer), viewer)
        names.append([picture.name for picture in harness.wait_for_pictures()])
    assert names == [["Region of red"], ["Region of red", "Region of blue"]]
    harness.keys("Ctrl+Shift+B")
    assert [picture.name for picture in harness.wait_for_pictures()] == ["red", "lime", "blue"]
    image_panel.resume([], {})
    assert image_panel.folder_button.isVisible()
    assert not image_panel.in_view()


def test_a_models_boxes_are_drawn_where_they_are_also_when_it_saw_only_a_region(harness):
    def is_marked(x, y):
        drawn, at = harness.grab_at_full_detail(), harness.point(x, y)
        return MARK in [drawn.pixelColor(at + QPoint(step, 0)) for step in (-1, 0, 1)]

    def show(*boxes):
        show_boxes(harness.image_panel, boxes, harness.image_panel.pictures[-1])

    harness.open(ramp())
    show(Box("<b>cat", 0.25, 0.5, 0.5, 0.75))
    assert [is_marked(400, 800), is_marked(800, 800), is_marked(600, 800)] == [True, True, False]
    assert is_marked(404, 590)  # its label
    harness.keys("Ctrl+B", "Return")  # from 400 to 1200 across, and 300 to 900 down
    harness.wait_for_pictures()
    assert not is_marked(800, 800)
    show(Box("cat", 0.25, 0.5, 0.75, 1))
    assert [is_marked(600, 800), is_marked(1000, 800), is_marked(400, 800)] == [True, True, False]
    show()
    assert not is_marked(600, 800)


def test_the_model_reads_the_region_and_not_the_rest(qtbot, open_window, real, tmp_path):
    image = Image.new("RGB", (1000, 600), "white")
    image.paste(pictures.sign("HARBOUR"), (0, 0))
    image.paste(pictures.sign("MILK"), (250, 150))
    window = open_window(real)
    drop(window, pictures.saved(image, tmp_path / "signs.png"))
    qtbot.waitUntil(window.image_panel.viewer.isVisible, timeout=60_000)
    for keys in ("Ctrl+B", "Down", "Return"):
        qtbot.keySequence(window.focusWidget(), keys)
    qtbot.waitUntil(lambda: window.image_panel.pictures[0].continues, timeout=60_000)
    assert window.focusWidget() is window.chat_panel.box
    type_question(qtbot, window, "What does the text say? Answer briefly.")
    text = finished(qtbot, window).text.upper()
    assert "MILK" in text
    assert "HARBOUR" not in text


def test_the_image_panel_fits_half_a_small_screen_with_large_fonts(qapp, harness, tmp_path):
    harness.image_panel.setFont(QFont(qapp.font().family(), 18))
    harness.open(pdfs.write(tmp_path / f"{'long name ' * 20}.pdf", 1000, (72, 9)), ramp((80, 60)), ramp((60, 80)))
    harness.resize(683, 640)
    harness.until(lambda: harness.size().toTuple() == (683, 640))
    assert harness.image_panel.viewer.height() > 250


@pytest.mark.parametrize("size", [(1, 1), (1025, 1030), (3, 5)])
def test_pixels_pass_to_qt_and_back_unchanged(size):
    image = pictures.noise(size=size)
    assert to_qt(image).pixelColor(size[0] - 1, size[1] - 1).getRgb()[:3] == image.getpixel((-1, -1))
    assert from_qt(to_qt(image)) == image


SIDES = strategies.builds(QSizeF, *[strategies.integers(1, 20_000)] * 2)
POINTS = strategies.builds(QPointF, *[strategies.integers(-3000, 3000)] * 2)


@settings(max_examples=40)
@given(SIDES, SIDES, strategies.lists(strategies.tuples(strategies.floats(0.01, 100), POINTS, POINTS), max_size=4))
def test_the_picture_is_never_lost_from_sight(picture, room, steps):
    viewport = Viewport(picture, room)
    for factor, anchor, by in steps:
        viewport.zoom_to(viewport.zoom * factor, anchor)
        viewport.pan(by)
    on_show = viewport.rect.intersected(QRectF(QPointF(), room))
    assert on_show.size().toTuple() == pytest.approx(viewport.rect.size().boundedTo(room).toTuple())
    assert viewport.fit <= viewport.zoom <= viewport.most
