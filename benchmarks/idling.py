"""What the open window costs while nobody uses it: processor time, wake-ups and memory, with the model and at rest.

A wake-up is a context switch of any thread. Needs a screen: without one, `xvfb-run -a python benchmarks/idling.py`.
"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import psutil
from PIL import Image
from window_driver import Script, ask, drive, is_ready, scratch

from desktop_vlm.models.catalogue import DEFAULT_MODEL
from desktop_vlm.ui.window.app import BLINKING_MS

if TYPE_CHECKING:
    from desktop_vlm.ui.window.main_window import Window

_QUIET_AFTER_S = BLINKING_MS / 1000 + 1


def spent(process: psutil.Process) -> tuple[float, Counter[int]]:
    """Seconds, and switches. Linux counts those by thread, and gives each thread an entry like a process's."""
    threads = [psutil.Process(thread.id) for thread in process.threads()] if psutil.LINUX else [process]
    times = process.cpu_times()
    return times.user + times.system, Counter({each.pid: sum(each.num_ctx_switches()) for each in threads})


def watch(state: str, seconds: float) -> Script:
    yield _QUIET_AFTER_S
    processes = dict(zip(("window", "model"), (psutil.Process(), *psutil.Process().children()), strict=False))
    before = {name: spent(process) for name, process in processes.items()}
    yield seconds
    for name, process in processes.items():
        now, then = spent(process), before[name]
        cpu, switches = now[0] - then[0], (now[1] - then[1]).total()
        memory = process.memory_info().rss / 1e6
        print(f"{state:8} {name:7} {1000 * cpu:4.0f} ms of CPU {switches:5.0f} wake-ups {memory:6.0f} MB")


def script(folder: Path, seconds: float, window: "Window") -> Script:
    Image.effect_mandelbrot((1024, 768), (-2, -1, 1, 1), 50).save(folder / "picture.png")
    window.preferences.change(max_tokens=20, detail="low", is_private=True)
    window.open_pictures([str(folder / "picture.png")])
    yield lambda: is_ready(window)
    yield from ask(window, "What is this?")
    if model := window.model_controller.model:
        model._supervisor._idle.cancel()  # the check of new devices, which comes once for each model
    print(f"In {seconds:.0f} s:")
    window.activateWindow()
    window.chat_panel.box.setFocus()
    yield from watch("Loaded", seconds)
    window.model_controller.release_memory()
    yield lambda: window.model_controller.is_released
    yield from watch("Resting", seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    with scratch() as folder:
        drive(options.model, partial(script, folder, options.seconds))


if __name__ == "__main__":
    main()
