"""The review page at 5,000 and at 50,000 pictures: time, memory, and the longest stall of the event loop.

    xvfb-run -s "-screen 0 1400x900x24" python benchmarks/grid.py [--sizes 5000 50000]

Each size has a fresh process, with the real window on a folder of 2-megapixel JPEGs. Their captions are seeded words,
stored as a job stores them, so no language model is needed. Where SigLIP 2 is installed, the search is by meaning too,
in an index that lacks the last tenth of the folder, and so grows meanwhile.
"""

import argparse
import gc
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil
from PIL import Image
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from desktop_vlm import paths
from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Cell
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL, EMBEDDER
from desktop_vlm.progress import unreported
from desktop_vlm.ui.folders.write_dialog import WriteDialog
from desktop_vlm.ui.window.app import _SWITCH_S, GarbageCollector
from desktop_vlm.ui.window.main_window import Window

SIZES = (5_000, 50_000)
FRAMES, JUMPS, DISTINCT = 200, 30, 64
WORDS = ("red", "old", "small", "boat", "dog", "tree", "street", "window", "beside", "under", "a", "the", "with")
PATIENCE_S = 120  # for one step


def make_job(home: Path, count: int) -> None:
    (folder := home / "pictures").mkdir()
    seeded = random.Random(0)
    for number in range(count):
        if number < DISTINCT:  # the rest are hard links to these; the grid knows a picture by its path alone
            blots = Image.frombytes("RGB", (160, 120), seeded.randbytes(160 * 120 * 3))
            blots.resize((1600, 1200)).save(folder / f"{number:06}.jpg")
        else:
            (folder / f"{number:06}.jpg").hardlink_to(folder / f"{number % DISTINCT:06}.jpg")
    with Database(home / "history.sqlite") as database:
        job = jobs.create(database, JobRequest((folder,), (Question.of_style("short"),)), Cancel())
        with database.writing():
            for id in job.results.ids():
                confidence = seeded.random()
                job.results.record(id, 0, Cell(" ".join(seeded.choices(WORDS, k=30)), confidence, confidence < 0.2))


def make_index(folder: Path) -> None:
    """As if nine tenths had been indexed before. The rows of links are copied, to spare reading each of them."""
    from desktop_vlm.folders.index.files import Folder
    from desktop_vlm.folders.index.picture_index import PictureIndex
    from desktop_vlm.folders.ranking import Ranker
    from desktop_vlm.pipelines.embedder import Embedder

    index, files, rows = PictureIndex(Embedder.installed("auto", True, unreported)), sorted(folder.iterdir()), {}
    Ranker.of(index).rank(files[:DISTINCT], Cancel())
    listed = Folder(str(folder))
    index.store.files(listed.key, index.vector_kind, lambda row, _: rows.update({int(row.name[:6]): row}))
    index.store.put(
        [
            rows[number % DISTINCT]._replace(name=os.fsencode(file.name), stamp=listed.stamp(file.name))
            for number, file in enumerate(files[: len(files) * 9 // 10])
        ]
    )


def share_embedder(home: Path) -> bool:
    """Gives whether it is installed."""
    if is_installed := store.locate(EMBEDDER).is_installed:
        for name, folder in (("models", paths.models()), ("cache/graphs", paths.cache() / "graphs")):
            for each in (folder / EMBEDDER, home / name):
                each.mkdir(parents=True, exist_ok=True)
            (home / name / EMBEDDER).symlink_to(folder / EMBEDDER, target_is_directory=True)
    return is_installed


class EventLoopMeter:
    """A timer that should fire every 2 ms. The longest gap is the longest that a key or a click would have waited."""

    def __init__(self) -> None:
        self.stall = self.memory = 0.0
        self._process = psutil.Process()

    def until(self, is_done: Callable[[], bool], begin: Callable[[], object] = lambda: None) -> None:
        start = last = time.perf_counter()

        def tick() -> None:
            nonlocal last
            self.stall, last = max(self.stall, time.perf_counter() - last), time.perf_counter()
            self.memory = max(self.memory, self._process.memory_info().rss)
            if is_done() or last - start > PATIENCE_S:
                loop.quit()

        loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start()
        begin()
        loop.exec()
        timer.stop()
        if last - start > PATIENCE_S:
            raise TimeoutError


class Session:
    """`results` has for each step its seconds, the longest stall in it, and the peak of resident memory so far."""

    def __init__(self) -> None:
        self.meter, self.window, self.results = EventLoopMeter(), Window(store.locate(DEFAULT_MODEL)), {}
        self.review, self.photos = self.window.folders.review, self.window.folders.photos
        self.grid, self.model, self.filters = self.review.grid, self.review.results_model, self.review.filter_bar
        self.window.resize(1366, 720)
        self.window.show()
        self.window.show_folders()

    def is_filled(self) -> bool:
        """Every card on screen has its caption and its thumbnail."""
        grid, pictures = self.grid, self.model.pictures
        top, bottom, across = grid.rowAt(0), grid.rowAt(grid.viewport().height() - 1), grid.cells.columnCount()
        end = (bottom + 1) * across if bottom >= 0 else len(pictures)
        rows = (self.model.rows.get(picture) for picture in pictures[top * across : end])
        return bool(pictures) and all(row and self.review.thumbnails.get(row.path) for row in rows)

    def step(self, name: str, begin: Callable[[], object], is_done: Callable[[], object], repeats: int = 1) -> None:
        self.meter.stall, start = 0.0, time.perf_counter()
        for _ in range(repeats):
            self.meter.until(is_done, begin)
        self.results[name] = ((time.perf_counter() - start) / repeats, self.meter.stall, self.meter.memory)

    def reorder(self, name: str, begin: Callable[[], object], is_done: Callable[[], object] = lambda: True) -> None:
        former, model = self.model.pictures, self.model
        self.step(
            name, begin, lambda: model.pictures is not former and model.is_listed and is_done() and self.is_filled()
        )

    def scroll(self, name: str) -> None:
        bar = self.grid.verticalScrollBar()
        self.step(name, lambda: bar.setValue(bar.value() + 90), lambda: True, FRAMES)

    def search(self, words: str) -> None:
        self.filters.search.setText(words)
        self.filters.search.returnPressed.emit()

    def browse(self) -> None:
        folders, seeded, show = self.window.folders, random.Random(1), self.filters.only.setCurrentText
        self.photos.finder.looks_inside = False
        job = jobs.newest(folders.database).job
        self.reorder("Open the job", lambda: folders.show_job(job))
        self.scroll("Scroll a frame")
        jump = lambda: self.grid.go_to(seeded.randrange(len(self.model.pictures)))  # noqa: E731
        self.step("Jump anywhere", jump, self.is_filled, JUMPS)
        self.reorder("Most doubtful first", lambda: self.filters.order.choose(("doubt", False)))
        self.reorder("Filter by doubt", lambda: show("Only doubtful"))
        self.reorder("Filter by stars", lambda: show("Without your stars"))
        self.reorder("Search the captions", lambda: self.search("boat"))
        self.filters.order.choose(("name", False))
        self.reorder("Show all again", self.review.show_all)

    def edit(self) -> None:
        def replace() -> None:
            bar.begin()
            bar.old.setText("the")
            bar.new.setText("that")
            bar.new.returnPressed.emit()

        def is_replaced() -> bool:
            return any(" that " in row.cells[0].text for row in map(self.model.row, range(8)) if row)

        def is_previewed() -> bool:
            return (
                isinstance(dialog := QApplication.activeModalWidget(), WriteDialog) and dialog.write_button.isEnabled()
            )

        bar = self.review.replace_bar
        self.step("Select all", self.review.selection.choose_all, self.is_filled)
        self.step("Replace a word in all", replace, is_replaced)
        self.review.close_replace_bar()
        self.step("Preview the writes", self.review.buttons["write"].click, is_previewed)
        QApplication.activeModalWidget().reject()

    def find(self) -> None:
        indexer, model = self.photos.indexer, self.model
        self.photos.finder.looks_inside = True
        self.step("Load the index", indexer.begin, lambda: not indexer.is_due("load"))
        for name, words in (("Search by meaning, at first", "red boat"), ("Search by meaning again", "old tree")):
            self.reorder(name, partial(self.search, words), lambda: model.listing.found is not None)
        self.reorder("Clear the search", self.review.show_all)
        self.scroll("Scroll while the index grows")
        row = self.review.current_row
        self.reorder(
            "More like this", lambda: self.photos.finder.show_like(row.path, row.id), lambda: model.pictures[1:]
        )
        self.review.show_all()
        best_first = lambda: self.filters.order.setCurrentText("Best first")  # noqa: E731
        self.reorder(
            "Best first, until a tenth is ranked",
            best_first,
            lambda: len(indexer.suggestions) * 10 >= len(model.pictures),
        )
        self.scroll("Scroll while ranking")
        indexer.pause(True)

    def give_stars(self) -> None:
        stars, pictures = self.photos.stars, self.model.pictures
        give = lambda: self.review.undo_stack.push(stars.command(pictures, 3))  # noqa: E731
        self.step("Stars for all, until 1,000 are saved", give, lambda: stars.progress[0] or not stars.is_saving)


def measure() -> dict[str, tuple[float, float, float]]:
    has_embedder = store.locate(EMBEDDER).is_installed
    sys.setswitchinterval(_SWITCH_S)
    GarbageCollector(QApplication([]))
    session = Session()
    gc.freeze()  # all three as in the app
    session.meter.until(lambda: bool(session.window.folders.setup.recent.cards))
    session.browse()
    session.edit()
    if has_embedder:
        session.find()
    session.give_stars()
    session.window.folders.shut_down()
    return session.results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs=2, default=SIZES)
    sizes, runs = parser.parse_args().sizes, []
    print(system.processor())
    for count in sizes:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            make_job(Path(home), count)
            environment = {**os.environ, "DESKTOP_VLM_HOME": home, "DESKTOP_VLM_HISTORY": f"{home}/history.sqlite"}
            if share_embedder(Path(home)):
                subprocess.check_call([sys.executable, __file__, "index"], env=environment)
            runs.append(json.loads(subprocess.check_output([sys.executable, __file__, "measure"], env=environment)))
    print(f"| {sizes[0]:,} → {sizes[1]:,} pictures | Time, ms | Ratio | Longest stall, ms | Peak memory, MB |")
    print("|---|---|---|---|---|")
    for name in runs[0]:
        (small, large), stalls, peaks = zip(*(run[name] for run in runs), strict=True)
        times = f"{small * 1e3:,.0f} → {large * 1e3:,.0f} | {large / small:.1f}"
        stall, peak = " → ".join(f"{s * 1e3:.0f}" for s in stalls), " → ".join(f"{p / 1e6:.0f}" for p in peaks)
        print(f"| {name} | {times} | {stall} | {peak} |")
    name, (_, stall, _) = max(runs[-1].items(), key=lambda each: each[1][1])
    print(f"\nThe longest stall at {sizes[-1]:,} pictures: {stall * 1e3:.0f} ms ({name})")


if __name__ == "__main__":
    if sys.argv[1:] == ["index"]:
        make_index(paths.home() / "pictures")
    else:
        print(json.dumps(measure())) if sys.argv[1:] == ["measure"] else main()
