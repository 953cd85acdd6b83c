"""Taking a photo in the real window. No camera is needed: see support/camera.py."""

import pytest
from hypothesis import given, strategies
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont, ImageStat
from PySide6.QtCore import Qt
from PySide6.QtMultimedia import QMediaDevices, QtVideo

from desktop_vlm.settings import load_settings, save_settings
from desktop_vlm.ui.accessibility import announcer
from desktop_vlm.ui.accessibility.shortcuts import Key, all_keys
from desktop_vlm.ui.camera import feed, hints
from desktop_vlm.ui.camera.hints import GOOD, SteadyHints
from tests.support.camera import Cameras
from tests.support.window import click


def page_on_a_desk(left=170):
    image = Image.new("RGB", (640, 480), (96, 66, 44))
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(17)
    draw.rectangle((left, 40, left + 300, 440), (232, 230, 224))
    for line in range(13):
        draw.text((left + 22, 64 + 27 * line), f"The ferry leaves pier {line} at noon", (20, 20, 20), font)
    return image


@pytest.fixture
def said(monkeypatch):
    monkeypatch.setattr(announcer, "listeners", [(said := []).append])
    return said


@pytest.fixture
def window(open_window, said):
    return open_window("smolvlm-256m")


@pytest.fixture
def cameras(monkeypatch):
    return Cameras(monkeypatch, built_in="Laptop camera", usb="Document camera")


def open_camera(qtbot, window):
    window.activateWindow()  # which a window manager would do
    qtbot.waitUntil(window.isActiveWindow)
    qtbot.keySequence(window, "Ctrl+Shift+K")
    window.camera.dialog.activateWindow()
    qtbot.waitUntil(window.camera.dialog.isActiveWindow)
    return window.camera.dialog


def take(qtbot, window, dialog):
    qtbot.waitUntil(lambda: not dialog.preview.image.isNull(), timeout=20_000)
    with qtbot.waitSignal(window.opener.opened, timeout=20_000):
        qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Space)
    return window.image_panel.pictures[0].picture.image


def files_in(home):
    return {file: file.stat().st_size for file in home.rglob("*") if file.is_file()}


def difference(one, other):
    assert one.size == other.size
    return max(ImageStat.Stat(ImageChops.difference(one, other)).mean)


def test_hints_lead_to_a_good_photo_which_opens(qtbot, window, cameras, said, home, monkeypatch):
    monkeypatch.setattr(hints, "GAP_S", 0.3)
    monkeypatch.setattr(hints, "STEADY_S", 0.2)
    assert not cameras.on
    dialog, good = open_camera(qtbot, window), page_on_a_desk()
    said.clear()
    before = files_in(home)
    for scene, words in (
        (good.point(lambda level: level // 10), "dark"),
        (good.filter(ImageFilter.GaussianBlur(5)), "blurred"),
        (page_on_a_desk(left=-110), "cut off on the left"),
        (Image.new("RGB", good.size, (150, 140, 130)), "plain surface"),
        (good, "good now"),
    ):
        cameras.show(scene)
        qtbot.waitUntil(lambda words=words: words in dialog.hint.text().lower(), timeout=20_000)
        assert said[-1] == dialog.hint.text()
    assert len(said) == 5
    assert cameras.on == ["built_in"]
    assert files_in(home) == before
    assert difference(take(qtbot, window, dialog), good) < 4
    assert (cameras.on, window.camera.dialog) == ([], None)
    assert said[-1] == "Opened Photo from the camera."


def test_the_photo_is_upright_and_never_mirrored(qtbot, window, cameras):
    cameras.show(scene := page_on_a_desk(left=20))
    cameras.frame.setRotation(QtVideo.Rotation.Clockwise90)
    cameras.frame.setMirrored(True)
    assert difference(take(qtbot, window, open_camera(qtbot, window)), scene.rotate(-90, expand=True)) < 4


def test_a_camera_is_chosen_by_the_arrows_and_remembered(qtbot, window, cameras):
    cameras.show(page_on_a_desk())
    dialog = open_camera(qtbot, window)
    qtbot.waitUntil(lambda: cameras.on == ["built_in"])
    dialog.choice.setFocus()
    qtbot.keyClick(dialog.choice, Qt.Key.Key_Down)
    assert (cameras.on, load_settings().camera) == (["usb"], "usb")
    take(qtbot, window, dialog)
    qtbot.waitUntil(lambda: window.first_run.sheet is not None, timeout=20_000)  # as there is no model yet
    window.first_run.sheet.reject()

    dialog = open_camera(qtbot, window)
    qtbot.waitUntil(lambda: cameras.on == ["usb"])
    del cameras.names["usb"]
    dialog.feed.listed.emit()
    assert (cameras.on, dialog.fault.text()) == ([], "The camera has been unplugged.")
    click(qtbot, dialog.retry_button)
    assert cameras.on == ["built_in"]
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert not cameras.on


def test_no_camera_and_one_that_qt_cannot_open_are_said(qtbot, window, said, monkeypatch):
    if QMediaDevices.videoInputs():
        pytest.skip("this computer has a camera")
    assert Key("Take a photo", "Take the photo", "Space, Return") in all_keys(window)
    dialog = open_camera(qtbot, window)
    qtbot.waitUntil(lambda: said[-1:] == [dialog.fault.text()])
    assert said[-1].startswith("No camera was found")
    assert dialog.focusWidget() is dialog.retry_button and not dialog.take_button.isVisible()
    monkeypatch.setattr(feed, "cameras", lambda: {"gone": "A camera"})
    click(qtbot, dialog.retry_button)
    assert said[-1].startswith("The camera cannot be used (") and not dialog.feed.is_on


def test_a_refused_camera_and_a_silent_one_are_said_and_left_off(qtbot, window, cameras, said, monkeypatch):
    monkeypatch.setattr(feed, "SILENCE_MS", 100)
    with monkeypatch.context() as refusing:
        refusing.setattr(feed, "_permission", lambda: Qt.PermissionStatus.Denied)
        dialog = open_camera(qtbot, window)
        qtbot.waitUntil(dialog.fault.isVisible)
    assert "not allowed to use the camera" in said[-1] and not cameras.on
    click(qtbot, dialog.retry_button)
    qtbot.keyClick(dialog.focusWidget(), Qt.Key.Key_Space)
    assert (said[-1], cameras.on) == ("The camera is still starting.", ["built_in"])
    qtbot.waitUntil(dialog.fault.isVisible)
    assert "Close any other program" in said[-1] and not cameras.on


def test_hints_go_to_the_voice_and_without_one_to_the_screen_reader(qtbot, open_window, cameras, said):
    save_settings(speaks=True)
    cameras.show(page_on_a_desk())
    dialog = open_camera(qtbot, window := open_window("smolvlm-256m"))
    with qtbot.waitSignal(window.accessibility.voice.failed, timeout=20_000) as unspoken:
        pass
    assert unspoken.args == [GOOD] == said[-1:]
    assert "no voice" in dialog.aloud.accessibleDescription()
    window.close()
    assert not cameras.on


FRAMES = strategies.lists(strategies.lists(strategies.sampled_from("abc"), unique=True), max_size=12)


@given(
    FRAMES, strategies.lists(strategies.integers(1, 12), min_size=12, max_size=12), strategies.sampled_from(["", "ab"])
)
def test_hints_hold_still_and_come_to_the_truth(scenes, lengths, last):
    frames = [faults for faults, length in zip(scenes, lengths, strict=False) for _ in range(length)]
    frames += [list(last)] * 16
    steady, changes = SteadyHints(), []
    for number, faults in enumerate(frames):
        if steady.add(faults, number / 4):
            assert steady.hint in faults if steady.hint != GOOD else not any(frames[number - 3 : number + 1])
            changes.append((number / 4, steady.hint))
    for (before, hint), (after, _) in zip(changes, changes[1:], strict=False):  # noqa: RUF007
        assert after - before >= (0.8 if hint == GOOD else 2.5)
    assert steady.hint in (last or [GOOD])


def test_one_bad_frame_changes_nothing_but_faults_that_take_turns_do():
    steady = SteadyHints()
    frames = [[]] * 8 + [["a"]] + [[]] * 8 + [["a"], ["b"]] * 8
    heard = [(number, steady.hint) for number, faults in enumerate(frames) if steady.add(faults, number / 4)]
    assert heard == [(4, GOOD), (27, "a")]
