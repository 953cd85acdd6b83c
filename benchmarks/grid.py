"""The review grid at 5,000 and at 50,000 pictures: time, memory, and the longest stall of the event loop.

    xvfb-run -s "-screen 0 1400x900x24" python benchmarks/grid.py

Each size has a fresh process, with the real window on a folder of 2-megapixel JPEGs. Their captions are seeded words,
stored as a job stores them, so no model is needed.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import psutil
from PIL import Image
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Cell
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.ui.folders.write_dialog import WriteDialog
from desktop_vlm.ui.window.main_window import Window

SIZES = (5_000, 50_000)
FRAMES, JUMPS = 200, 30
WORDS = ("red", "old", "small", "boat", "dog", "tree", "street", "window", "beside", "under", "a", "the", "with")


def make_job(home: Path, count: int) -> None:
    (folder := home / "pictures").mkdir()
    seeded = random.Random(0)
    for number in range(count):
        if number < 64:  # the rest are hard links to these; the grid knows a picture by its path alone
            blots = Image.frombytes("RGB", (160, 120), seeded.randbytes(160 * 120 * 3))
            blots.resize((1600, 1200)).save(folder / f"{number:06}.jpg")
        else:
            (folder / f"{number:06}.jpg").hardlink_to(folder / f"{number % 64:06}.jpg")
    with Database(home / "history.sqlite") as database:
        job = jobs.create(database, JobRequest((folder,), (Question.of_style("short"),)), Cancel())
        with database.writing():
            for id in job.results.ids():
                confidence = seeded.random()
                job.results.record(id, 0, Cell(" ".join(seeded.choices(WORDS, k=30)), confidence, confidence < 0.2))


class EventLoopMeter:
    """A timer that should fire every 2 ms. The longest gap is the longest that a key or a click would have waited."""

    def __init__(self) -> None:
        self.stall = self.memory = 0.0
        self._process = psutil.Process()

    def until(self, is_done: Callable[[], bool], begin: Callable[[], object] = lambda: None) -> None:
        last = time.perf_counter()

        def tick() -> None:
            nonlocal last
            self.stall, last = max(self.stall, time.perf_counter() - last), time.perf_counter()
            self.memory = max(self.memory, self._process.memory_info().rss)
            if is_done():
                loop.quit()

        loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start()
        begin()
        loop.exec()
        timer.stop()


def measure() -> dict[str, tuple[float, float, float]]:
    """For each step: its seconds, the longest stall in it, and the peak of resident memory so far."""
    app, meter = QApplication([]), EventLoopMeter()
    window = Window(store.locate(DEFAULT_MODEL))
    window.resize(1366, 720)
    window.show()
    window.show_folders()
    folder_controller, review = window.folders, window.folders.review
    grid, results_model, results = review.grid, review.results_model, {}
    meter.until(lambda: bool(folder_controller.setup.recent.cards))

    def is_filled() -> bool:
        """Every card on screen has its caption and its thumbnail."""
        top, bottom = grid.rowAt(0), grid.rowAt(grid.viewport().height() - 1)
        across = grid.cells.columnCount()
        end = min((bottom + 1) * across, len(results_model.pictures)) if bottom >= 0 else len(results_model.pictures)
        rows = (results_model.rows.get(picture) for picture in results_model.pictures[top * across : end])
        return bool(results_model.pictures) and all(row and review.thumbnails.get(row.path) for row in rows)

    def step(name: str, work: Callable[[], object], repeats: int = 1) -> None:
        meter.stall, start = 0.0, time.perf_counter()
        for _ in range(repeats):
            work()
        results[name] = ((time.perf_counter() - start) / repeats, meter.stall, meter.memory)

    def reorder(act: Callable[[], object]) -> None:
        former = results_model.pictures
        meter.until(lambda: results_model.pictures is not former and is_filled(), act)

    def search() -> None:
        review.filter_bar.search.setText("boat")
        review.filter_bar.search.returnPressed.emit()

    def is_previewed() -> bool:
        return isinstance(dialog := app.activeModalWidget(), WriteDialog) and dialog.write_button.isEnabled()

    bar, seeded = grid.verticalScrollBar(), random.Random(1)
    step("Open the job", lambda: reorder(folder_controller.setup.recent.cards[0].buttons["Review"].click))
    step("Scroll a frame", lambda: meter.until(lambda: True, lambda: bar.setValue(bar.value() + 90)), FRAMES)
    step(
        "Jump anywhere",
        lambda: meter.until(is_filled, lambda: grid.go_to(seeded.randrange(len(results_model.pictures)))),
        JUMPS,
    )
    step("Most doubtful first", lambda: reorder(lambda: review.filter_bar.order.choose(("doubt", False))))
    step("Search", lambda: reorder(search))
    step("Preview the writes", lambda: meter.until(is_previewed, review.buttons["write"].click))
    return results


def main() -> None:
    print(system.processor())
    runs = []
    for count in SIZES:
        with tempfile.TemporaryDirectory() as home:
            make_job(Path(home), count)
            environment = {**os.environ, "DESKTOP_VLM_HOME": home, "DESKTOP_VLM_HISTORY": f"{home}/history.sqlite"}
            runs.append(json.loads(subprocess.check_output([sys.executable, __file__, "measure"], env=environment)))
    print(f"| {SIZES[0]:,} → {SIZES[1]:,} pictures | Time, ms | Ratio | Longest stall, ms | Peak memory, MB |")
    print("|---|---|---|---|---|")
    for name in runs[0]:
        (small, large), stalls, peaks = zip(*(run[name] for run in runs), strict=True)
        times = f"{small * 1e3:,.0f} → {large * 1e3:,.0f} | {large / small:.1f}"
        stall, peak = " → ".join(f"{s * 1e3:.0f}" for s in stalls), " → ".join(f"{p / 1e6:.0f}" for p in peaks)
        print(f"| {name} | {times} | {stall} | {peak} |")


if __name__ == "__main__":
    print(json.dumps(measure())) if sys.argv[1:] == ["measure"] else main()
