"""Put every model that the tests use into DESKTOP_VLM_HOME, so that they then run offline.

Where the hub withholds the reader, a stand-in is installed (tests/support/stand_in.py).
The tests keep theirs in DESKTOP_VLM_TEST_HOME: give both the same folder.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from desktop_vlm import paths
from desktop_vlm.cancel import Cancel
from desktop_vlm.cli.terminal import Terminal
from desktop_vlm.errors import Error
from desktop_vlm.models import store
from desktop_vlm.models.catalogue import DEFAULT_MODEL, DETECTOR, EMBEDDER, LISTENER, READER
from tests.support import stand_in

MODELS = ("smolvlm-256m", DEFAULT_MODEL, DETECTOR, EMBEDDER, "whisper-tiny", LISTENER)
# A network that is tested alone. It is no model that the app runs, so it lies beside those.
T5, T5_FILES = "google/flan-t5-small", ("config.json", "tokenizer.json", "model.safetensors")


def main() -> int:
    from huggingface_hub import hf_hub_download

    terminal = Terminal()
    try:
        terminal.print_message(f"{READER} is in {stand_in.get_reader(terminal.progress).folder}")
        for name in MODELS:
            terminal.print_message(f"{name} is in {store.get(name, Cancel(), terminal.progress).folder}")
    except Error as error:
        terminal.print_message(str(error))
        return 1
    folder = paths.home() / T5.partition("/")[2]
    for name in T5_FILES:
        if not (folder / name).exists():
            hf_hub_download(T5, name, local_dir=folder)
    terminal.print_message(f"{T5} is in {folder}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
