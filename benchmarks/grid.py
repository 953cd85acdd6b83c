"""The review page at 5,000 and at 50,000 pictures: time, memory, and the longest stall of the event loop.

    xvfb-run -s "-screen 0 1400x900x24" python benchmarks/grid.py [--sizes 5000 50000] [--clock thread]

Each size has a fresh process, with the real window on a folder of 2-megapixel JPEGs. Their captions are seeded words,
stored as a job stores them, so no language model is needed. Where SigLIP 2 is installed, the search is by meaning too,
in an index that lacks the last tenth of the folder, and so grows meanwhile.

A stall is given by three clocks. The wall's is what a person feels, and needs a quiet machine. The window thread's CPU
time holds on a busy one, but misses waiting for the interpreter's lock; the whole process's includes that, and all else
that other threads did meanwhile. Fails if a stall by the chosen `--clock` reaches 100 ms.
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
from typing import cast

import psutil
from PIL import Image
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from desktop_vlm import paths
from desktop_vlm.backends import system
from desktop_vlm.cancel import Cancel
from desktop_vlm.folders import jobs, rewording
from desktop_vlm.folders.request import JobRequest, Question
from desktop_vlm.history.database import Database
from desktop_vlm.history.job_results import Cell
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL, EMBEDDER
from desktop_vlm.progress import unreported
from desktop_vlm.ui.folders.grid_view import USUAL_ZOOM
from desktop_vlm.ui.folders.results_model import DisplayRow
from desktop_vlm.ui.folders.write_dialog import WriteDialog
from desktop_vlm.ui.window.app import _SWITCH_S, GarbageCollector
from desktop_vlm.ui.window.main_window import Window

SIZES = (5_000, 50_000)
FRAMES, JUMPS, DISTINCT = 200, 30, 64
WORDS = ("red", "old", "small", "boat", "dog", "tree", "street", "window", "beside", "under", "a", "the", "with")
PATIENCE_S = 600  # for one step
LIMIT_MS = 100
CLOCKS = {"wall": time.perf_counter, "thread": time.thread_time, "process": time.process_time}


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

    index, files, rows = PictureIndex(Embedder.get("auto", True, unreported, Cancel())), sorted(folder.iterdir()), {}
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
        self.stalls, self.memory = dict.fromkeys(CLOCKS, 0.0), 0.0
        self._process = psutil.Process()

    def until(self, is_done: Callable[[], object], begin: Callable[[], object] = lambda: None) -> None:
        last = {name: clock() for name, clock in CLOCKS.items()}
        start = last["wall"]

        def tick() -> None:
            for name, clock in CLOCKS.items():
                self.stalls[name], last[name] = max(self.stalls[name], clock() - last[name]), clock()
            self.memory = max(self.memory, self._process.memory_info().rss)
            if is_done() or last["wall"] - start > PATIENCE_S:
                loop.quit()

        loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start()
        begin()
        loop.exec()
        timer.stop()
        if last["wall"] - start > PATIENCE_S:
            raise TimeoutError


class Session:
    """`results` has for each step its seconds, the longest stalls in it, and the peak of resident memory so far."""

    def __init__(self) -> None:
        self.meter, self.window = EventLoopMeter(), Window(store.locate(DEFAULT_MODEL))
        self.results: dict[str, tuple[float, dict[str, float], float]] = {}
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
        self.meter.stalls, start = dict.fromkeys(CLOCKS, 0.0), time.perf_counter()
        for _ in range(repeats):
            self.meter.until(is_done, begin)
        self.results[name] = ((time.perf_counter() - start) / repeats, self.meter.stalls, self.meter.memory)
        print(f"{name}:", *(f"{each * 1e3:.0f}" for each in self.meter.stalls.values()), "ms", file=sys.stderr)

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
        job = jobs.listed(folders.database)[0].job
        self.reorder("Open the job", lambda: folders.show_job(job))
        self.scroll("Scroll a frame")
        self.step("Smallest pictures", lambda: self.grid.set_zoom(0), self.is_filled)
        self.scroll("Scroll a frame of those")
        self.step("One large picture", self.grid.toggle_large, self.is_filled)
        self.grid.set_zoom(USUAL_ZOOM)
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

        def is_settled() -> bool:
            return not (workbench.editing.is_busy or workbench.tags.is_busy) and self.is_filled()

        def reword(name: str, change: rewording.Rewording, is_shown: Callable[[str], bool]) -> None:
            edit(name, partial(workbench.editing.reword, name, 0, self.model.pictures, change), is_shown)

        def edit(name: str, begin: Callable[[], object], is_shown: Callable[[str], bool]) -> None:
            self.step(name, begin, lambda: (row := self.model.row(0)) and is_shown(row.cells[0].text) and is_settled())

        bar, workbench, stack = self.review.replace_bar, self.window.folders.workbench, self.review.undo_stack
        self.step("Select all", self.review.selection.choose_all, is_settled)
        self.step("Replace a word in all", replace, lambda: is_replaced() and is_settled())
        self.review.close_replace_bar()
        reword("Add a tag to all", rewording.adding("ohwx"), lambda text: "ohwx" in text)
        reword("Rename it in all", rewording.renaming("ohwx", "sks"), lambda text: "sks" in text)
        edit("Undo that", stack.undo, lambda text: "ohwx" in text)
        edit("Redo it", stack.redo, lambda text: "sks" in text)
        self.reorder("Filter by the tag", lambda: self.review.narrow_to_tag(0, "sks"))
        reword("Remove it from all", rewording.removing("sks"), lambda text: "sks" not in text)
        self.reorder("Show all once more", self.review.show_all)
        self.step("Preview the writes", self.review.buttons["write"].click, is_previewed)
        cast(WriteDialog, QApplication.activeModalWidget()).reject()

    def find(self) -> None:
        indexer, model = self.photos.indexer, self.model
        self.photos.finder.looks_inside = True
        self.step("Load the index", indexer.begin, lambda: not indexer.is_due("load"))
        for name, words in (("Search by meaning, at first", "red boat"), ("Search by meaning again", "old tree")):
            self.reorder(name, partial(self.search, words), lambda: model.listing.found is not None)
        self.reorder("Clear the search", self.review.show_all)
        self.scroll("Scroll while the index grows")
        row = cast(DisplayRow, self.review.current_row)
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


def measure() -> dict[str, tuple[float, dict[str, float], float]]:
    has_embedder = store.locate(EMBEDDER).is_installed
    sys.setswitchinterval(_SWITCH_S)
    GarbageCollector(QApplication([]))
    session = Session()
    gc.freeze()  # all three as in the app
    session.meter.until(lambda: bool(session.window.folders.setup.recent.cards))
    session.window.activateWindow()  # the app does some tidying only while the person is elsewhere
    session.browse()
    session.edit()
    if has_embedder:
        session.find()
    session.give_stars()
    session.window.folders.shut_down()
    return session.results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES)
    parser.add_argument("--clock", choices=CLOCKS, default="wall")
    options = parser.parse_args()
    sizes, runs = options.sizes, []
    print(system.processor())
    for count in sizes:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            make_job(Path(home), count)
            environment = {**os.environ, "DESKTOP_VLM_HOME": home, "DESKTOP_VLM_HISTORY": f"{home}/history.sqlite"}
            if share_embedder(Path(home)):
                subprocess.check_call([sys.executable, __file__, "index"], env=environment)
            runs.append(json.loads(subprocess.check_output([sys.executable, __file__, "measure"], env=environment)))
    titles = ["Time, ms", *(f"Longest stall, {clock} ms" for clock in CLOCKS), "Peak memory, MB"]
    print("|", " | ".join([" → ".join(f"{count:,}" for count in sizes) + " pictures", *titles]), "|")
    print("|---" * (1 + len(titles)) + "|")
    for name in runs[0]:
        steps = (run[name] for run in runs)
        figures = [(took * 1e3, *(each * 1e3 for each in stalls.values()), peak / 1e6) for took, stalls, peak in steps]
        cells = (" → ".join(f"{each:,.0f}" for each in column) for column in zip(*figures, strict=True))
        print("|", " | ".join([name, *cells]), "|")
    longest, name = max((stalls[options.clock] * 1e3, name) for name, (_, stalls, _) in runs[-1].items())
    print(f"\nThe longest stall at {sizes[-1]:,} pictures, by the {options.clock} clock: {longest:.0f} ms ({name})")
    sys.exit(longest >= LIMIT_MS)


if __name__ == "__main__":
    if sys.argv[1:] == ["index"]:
        make_index(paths.home() / "pictures")
    else:
        print(json.dumps(measure())) if sys.argv[1:] == ["measure"] else main()
