"""The longest time for which the window's event loop stands still, in each thing that might hold it up.

A timer is due every 5 ms on the window's thread, and the figure is the longest gap between two of its calls. Needs a
screen: without one, `xvfb-run -a python benchmarks/stalls.py`. Fails if any gap reaches 100 ms.
"""

import argparse
import faulthandler
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QDialog
from window_driver import Script, ask, drive, is_ready, scratch

from desktop_vlm.models.catalogue import DEFAULT_MODEL

if TYPE_CHECKING:
    from desktop_vlm.ui.window.main_window import Window

LIMIT_MS, TICK_MS = 100, 5
PHOTO = (8160, 6120)  # a phone's 50 megapixels
CONVERSATIONS, TURNS, LONG_TOKENS = 1000, 100, 400
_MARKDOWN = "## Receipt\n\n- **Total:** 12.40\n- *Shop:* The corner\n\n| Item | Price |\n|---|---|\n| Tea | 2.10 |\n"


class StallMeter:
    def __init__(self, blame_ms: int) -> None:
        self.longest: dict[str, float] = {}
        self._blame_ms, self._phase, self._last = blame_ms, "", 0.0

    def start(self, window: "Window", phase: str) -> None:
        timer = QTimer(window, timerType=Qt.TimerType.PreciseTimer, interval=TICK_MS)
        timer.timeout.connect(self._tick)
        timer.start()
        self._phase, self._last = phase, time.perf_counter()

    def begin(self, phase: str) -> None:
        self._tick()
        self._phase = phase
        if self._blame_ms:
            print(f"== {phase}", file=sys.stderr, flush=True)

    def _tick(self) -> None:
        now = time.perf_counter()
        gap, self._last = 1000 * (now - self._last), now
        self.longest[self._phase] = max(gap, self.longest.get(self._phase, 0))
        if self._blame_ms:
            faulthandler.dump_traceback_later(self._blame_ms / 1000)


def prepare(folder: Path) -> None:
    """In another process, so that the window's imports and memory are as in any start."""
    import numpy as np
    from PIL import ExifTags, Image

    from desktop_vlm.history import conversations
    from desktop_vlm.history.database import Database
    from desktop_vlm.history.record import Pictures, Record, Reply, StoredPicture, Turn
    from desktop_vlm.pictures.loader import read_picture

    random = np.random.default_rng()  # unseeded, so that no run finds the features of the one before
    small = Image.fromarray(random.integers(0, 256, (12, 16, 3), np.uint8)).resize((1024, 768))
    grain = np.tile(random.integers(0, 12, (PHOTO[1] // 8, PHOTO[0] // 8, 1), np.uint8), (8, 8, 1))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.asarray(small.resize(PHOTO)) | grain).save(folder / "photo.jpg", quality=92, exif=exif)

    picture = read_picture(small, "receipt.jpg")
    shown, turn = (
        Pictures((StoredPicture(picture.key, picture.name, picture.full_size),)),
        Turn("Why?", Reply(_MARKDOWN, "end")),
    )
    with Database() as database, database.writing():
        for _ in range(CONVERSATIONS):
            conversations.save(database, Record((shown, turn)), {picture.key: picture})
        conversations.save(database, Record((shown, *[turn] * TURNS), token="long"), {picture.key: picture})


def script(meter: StallMeter, photo: Path, window: "Window") -> Script:
    def wait_until_idle() -> Script:
        yield lambda: is_ready(window)
        yield 0.3  # for painting, and for what is saved afterwards

    talk = window.chat_panel
    meter.start(window, "Starting, and loading the model")
    yield from wait_until_idle()
    meter.begin("Opening the photo, and reading it ahead")
    window.open_pictures([str(photo)])
    yield from wait_until_idle()
    meter.begin("An answer")
    window.preferences.change(max_tokens=40)
    yield from ask(window, "What is this?")
    yield from wait_until_idle()
    meter.begin(f"Long answers, {LONG_TOKENS} tokens in all")
    window.preferences.change(max_tokens=LONG_TOKENS, temperature=1.5)  # which keeps a small model talking
    pieces: list[str] = []
    window.model_controller.wrote.connect(pieces.append)
    while len(pieces) < LONG_TOKENS * 0.9:
        window.preferences.change(max_tokens=LONG_TOKENS - len(pieces))
        yield from ask(window, "Describe it at great length, as a Markdown list.")
    yield from wait_until_idle()
    meter.begin("Resting, and waking with the photo")
    window.model_controller.release_memory()
    yield from wait_until_idle()
    talk.box.setPlainText("A")
    yield from wait_until_idle()
    meter.begin(f"Opening a history of {CONVERSATIONS:,} conversations")
    window.workspace.history_button.click()
    yield lambda: window.workspace.history.list.count()
    yield from wait_until_idle()
    meter.begin(f"Opening a conversation of {TURNS} answers")
    window.workspace.open_conversation("long")
    yield lambda: len(talk.transcript.exchanges) == TURNS
    yield 0.3
    meter.begin("Opening the settings")
    window._show_settings()
    yield 0.5
    meter.begin("")
    faulthandler.cancel_dump_traceback_later()
    for dialog in window.findChildren(QDialog):
        dialog.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--picture", type=Path, help="in place of the made-up JPEG")
    parser.add_argument("--blame", type=int, default=0, metavar="MS", help="print each thread's stack in such a gap")
    parser.add_argument("--prepare", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.prepare:
        prepare(options.prepare)
        return
    meter = StallMeter(options.blame)
    with scratch() as folder:
        subprocess.run([sys.executable, __file__, "--prepare", folder], check=True)
        drive(options.model, partial(script, meter, options.picture or folder / "photo.jpg"))
    meter.longest.pop("", None)
    for phase, gap in meter.longest.items():
        print(f"{gap:5.0f} ms  {phase}")
    sys.exit(max(meter.longest.values()) >= LIMIT_MS)


if __name__ == "__main__":
    main()
