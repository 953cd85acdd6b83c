"""Try an installed program, on any system: `python packaging/smoke.py PROGRAM [--window PROGRAM] [--model NAME]`."""

import argparse
import base64
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import psutil
from PIL import Image, ImageDraw, ImageFont

from desktop_vlm.frozen import ENGINE_FLAG

_TIMEOUT_S = 300
_DEVICES = ("cpu",) if sysconfig.get_platform() == "win-arm64" else ("cpu", "openvino")


def main() -> None:
    parser = argparse.ArgumentParser(description="Check that an installed program answers, reads, serves and opens.")
    parser.add_argument("program", type=Path, help="desktop-vlm")
    parser.add_argument("--window", type=Path, help="the windowed program, where that is another")
    parser.add_argument("--model", default="smolvlm-256m", help="downloaded, unless the program has it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="Zoë's things ", ignore_cleanup_errors=True) as folder:
        os.environ["DESKTOP_VLM_HOME"] = folder
        subprocess.run([options.program, "--self-check"], check=True)
        picture = _green_disc(Path(folder) / "été.png")
        for device in _DEVICES:
            _ask(options.program, picture, options.model, device)
        _read(options.program, Path(folder) / "scan.pdf")
        _serve(options.program, picture, options.model)
        _open([options.window or options.program, picture, "--model", options.model])


def _green_disc(path: Path) -> Path:
    image = Image.new("RGB", (400, 400), "white")
    ImageDraw.Draw(image).circle((200, 200), 130, fill="green")
    image.save(path)
    return path


def _ask(program: Path, picture: Path, model: str, device: str) -> None:
    question = "What colour is the circle?", "--model", model, "--device", device, "--json"
    answer = json.loads(subprocess.check_output([program, "ask", picture, *question]))
    print(f"{answer['device']}: {answer['answer']}", flush=True)
    if answer["device"] != device or "green" not in answer["answer"].lower():
        sys.exit("That is the wrong answer, or the wrong device.")


def _read(program: Path, scan: Path) -> None:
    """The reader is downloaded, unless the program has it."""
    words, page = "Order 59280 has been sent", Image.new("RGB", (800, 200), "white")
    ImageDraw.Draw(page).text((40, 70), words, fill="black", font=ImageFont.load_default(48))
    page.save(scan, resolution=150)
    text = json.loads(subprocess.check_output([program, "read", scan, "--json"]))["text"]
    print(f"read: {text}", flush=True)
    if text != words:
        sys.exit("That is not what the page says.")


def _serve(program: Path, picture: Path, model: str) -> None:
    schema = {"type": "object", "properties": {"colour": {"enum": ["red", "green", "blue"]}}, "required": ["colour"]}
    question = {"prompt": "What colour is the circle?", "images": [base64.b64encode(picture.read_bytes()).decode()]}
    with subprocess.Popen([program, "serve", "--port=0", "--model", model], stdout=subprocess.PIPE) as server:
        try:
            assert server.stdout
            port = int(server.stdout.readline().rpartition(b":")[2])
            client = HTTPConnection("127.0.0.1", port, timeout=_TIMEOUT_S)
            body = json.dumps({**question, "format": schema, "stream": False})
            client.request("POST", "/api/generate", body, {"Content-Type": "application/json"})
            reply = json.load(client.getresponse())
        finally:
            server.terminate()
    print(f"served: {reply}", flush=True)
    if json.loads(reply["response"]) != {"colour": "green"}:
        sys.exit("That is the wrong answer.")


def _open(command: list[str | Path]) -> None:
    """The window starts the model's process only once it is up."""
    deadline = time.monotonic() + _TIMEOUT_S
    with subprocess.Popen(command) as window:
        try:
            while not _has_engine(window.pid):
                if window.poll() is not None or time.monotonic() > deadline:
                    sys.exit("The window did not open.")
                time.sleep(0.2)
        finally:
            window.kill()
    print("The window opened.")


def _has_engine(parent: int) -> bool:
    with suppress(psutil.Error):
        return any(ENGINE_FLAG in child.cmdline() for child in psutil.Process(parent).children(recursive=True))
    return False


if __name__ == "__main__":
    main()
