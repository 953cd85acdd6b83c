import base64
import io
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle
from urllib.parse import quote_from_bytes

import pytest
from hypothesis import given, settings, strategies
from PySide6.QtCore import QEvent, QMimeData, QObject, QPointF, Qt
from PySide6.QtGui import QDragEnterEvent, QDragLeaveEvent, QDropEvent
from PySide6.QtWidgets import QApplication

from desktop_vlm.ui.viewer import image_loading, mime_data
from tests.support import desktop, pictures
from tests.support.window import PATIENCE

IMAGE = pictures.noise(size=(9, 7))
IMAGE.save(_file := io.BytesIO(), "PNG")
PNG = _file.getvalue()
LINK = "https://example.invalid/photos/caf%C3%A9.png?width=9"
DATA = f"data:image/png;base64,{base64.b64encode(PNG).decode()}"
WINDOWS = 'application/x-qt-windows-mime;value="{}"'


def offer(forms):
    data = QMimeData()
    for kind, content in forms.items():
        data.setData(kind, content.encode() if isinstance(content, str) else content)
    return data


def windows(*files):
    results_model = b"".join(bytes(72) + name.encode("utf-16-le").ljust(520, b"\0") for name, _ in files)
    return {
        WINDOWS.format("FileGroupDescriptorW"): struct.pack("<I", len(files)) + results_model,
        **{f"{WINDOWS.format('FileContents')};index={index}": file[1] for index, file in enumerate(files)},
        WINDOWS.format("FileContents"): b"",
        "text/uri-list": LINK,
    }


FORMS = {
    "chromium on x11": ("café.png", {"text/uri-list": LINK, "XdndDirectSave0": "F", "application/octet-stream": PNG}),
    "chromium on wayland": ('a "b".png', {"text/uri-list": LINK, 'application/octet-stream;name="a \\"b\\".png"': PNG}),
    "firefox": (
        "café.png",
        {"text/x-moz-url-data": LINK.encode("utf-16-le"), "image/gif": b"", "image/jpeg": b"lossy", "image/png": PNG},
    ),
    "windows": ("né.png", windows(("folder\\né.png", PNG))),
    "inside a link to a file": (
        "café.png",
        {
            "text/uri-list": "file:///page.html",
            "text/html": f'\ufeff<img src="{LINK}">',
            "application/octet-stream": PNG,
        },
    ),
    "data address": ("Pasted picture", {"text/uri-list": f"{DATA}\r\n"}),
    "data address as text": ("Pasted picture", {"text/plain": DATA.rstrip("=")}),
    "data address with escapes": ("Pasted picture", {"text/plain": f"data:image/png,{quote_from_bytes(PNG)}"}),
    "data address in a page": (
        "Pasted picture",
        {"text/uri-list": LINK, "text/html": f"<a href='x'><IMG data-src='no' src='{DATA}'></a>".encode("utf-16")},
    ),
}


@pytest.mark.parametrize("name, forms", FORMS.values(), ids=FORMS)
def test_each_form_that_browsers_offer_gives_the_picture(name, forms):
    assert mime_data.may_hold_pictures(offer(forms))
    (shown,), faults = image_loading.read_all(mime_data.dropped_items(offer(forms)))
    assert (shown.picture.name, shown.picture.image, faults) == (name, IMAGE, [])


def test_windows_may_offer_several_files_and_a_shortcut_is_a_link():
    found = mime_data.dropped_items(offer(windows(("a.png", b"A"), ("b.URL", b"[InternetShortcut]"), ("c.png", b"C"))))
    assert found == [mime_data.Unsaved("a.png", b"A"), mime_data.Unsaved("c.png", b"C")]


def test_a_link_is_never_fetched_and_the_user_is_informed(harness):
    class Server(BaseHTTPRequestHandler):
        def handle(self):
            visits.append(self.client_address)

    visits = []
    with HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        link = f"http://127.0.0.1:{server.server_port}/cat.png"
        for forms in ({"text/uri-list": link}, {"text/plain": link}, {"text/html": f"<img src='{link}'>"}):
            QApplication.clipboard().setMimeData(offer(forms))
            harness.keys("Ctrl+V")
        harness.open(link)
        server.shutdown()
    QApplication.clipboard().setText("words")
    harness.keys("Ctrl+V")
    assert ["never fetched" in fault for fault in harness.faults] == [True] * 4 + [False]
    assert not visits


KINDS = sorted({kind for _, forms in FORMS.values() for kind in forms})
STARTS = strategies.sampled_from(
    [b"", b"data:image/png;base64,", b"http://[", b"<img src='", b"\xff\xfe", b"\xff" * 600]
)


@settings(max_examples=40)
@given(strategies.dictionaries(strategies.sampled_from(KINDS), strategies.tuples(STARTS, strategies.binary())))
def test_nonsense_is_never_taken_for_a_picture(forms):
    data = offer({kind: b"".join(parts) for kind, parts in forms.items()})
    mime_data.is_link(data)
    shown, faults = image_loading.read_all(items := mime_data.dropped_items(data))
    assert (shown, len(faults)) == ([], len(items))


class Entered(QObject):
    has_happened = False

    def eventFilter(self, watched, event):
        self.has_happened |= event.type() == QEvent.Type.DragMove
        return False


@pytest.mark.parametrize("kind", ["file", "browser"])
def test_a_real_drag_from_another_program(qtbot, open_window, tiny, sender, tmp_path, kind):
    window, entered, image = open_window(tiny), Entered(), pictures.noise(size=(700, 500))  # more than X sends at once
    window.windowHandle().installEventFilter(entered)
    program = sender(kind, pictures.saved(image, tmp_path / "disc.png"))
    target, wobble = window.image_panel.mapToGlobal(window.image_panel.rect().center()), cycle((0, 5))

    def has_arrived():
        desktop.xdotool("mousemove", target.x() + next(wobble), target.y())
        return entered.has_happened

    desktop.xdotool("mousemove", "1300", "760", "mousedown", "1")
    try:
        qtbot.waitUntil(has_arrived, timeout=PATIENCE)
        has_arrived()
        qtbot.wait(50)
    finally:
        desktop.xdotool("mouseup", "1")
    qtbot.waitUntil(lambda: bool(window.image_panel.pictures), timeout=PATIENCE)
    assert [(shown.picture.name, shown.picture.image) for shown in window.image_panel.pictures] == [("disc.png", image)]
    # It proposed a move, after which it would have deleted the file.
    assert next(line for line in program.stdout if line != "shown\n") == "CopyAction\n"


def test_a_real_paste_from_another_program(qtbot, open_window, tiny, sender, tmp_path):
    window, image = open_window(tiny), pictures.noise(size=(700, 500))
    QApplication.clipboard().setText("earlier")
    sender("pixels", pictures.saved(image, tmp_path / "a.png"))
    desktop.xdotool("mousemove", "1300", "760", "click", "3")
    qtbot.waitUntil(lambda: QApplication.clipboard().mimeData().hasImage(), timeout=PATIENCE)
    desktop.xdotool("windowfocus", "--sync", window.winId(), "key", "ctrl+v")
    qtbot.waitUntil(lambda: bool(window.image_panel.pictures), timeout=PATIENCE)
    assert window.image_panel.pictures[0].picture.image == image


def test_a_drop_on_the_far_side_of_the_panel_adds_the_picture(qtbot, open_window, tiny):
    def send(kind, share):
        place = window.image_panel.mapTo(window, QPointF(share * window.image_panel.width(), 200))
        event = kind(place, Qt.CopyAction, data, Qt.LeftButton, Qt.NoModifier)
        QApplication.sendEvent(window.windowHandle(), event)

    window, data, counts = open_window(tiny), offer({"image/png": PNG}), []
    for share in (0.9, 0.9, 0.2):
        send(QDragEnterEvent, share)
        assert window.opener.drop_overlay.isVisible()
        with qtbot.waitSignal(window.opener.opened, timeout=PATIENCE):
            send(QDropEvent, share)
        assert not window.opener.drop_overlay.isVisible()
        counts.append(len(window.image_panel.pictures))
    assert counts == [1, 2, 1]
    send(QDragEnterEvent, 0.5)
    QApplication.sendEvent(window.windowHandle(), QDragLeaveEvent())
    assert not window.opener.drop_overlay.isVisible()
