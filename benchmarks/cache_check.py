"""What verifying the cached graphs adds to a start: from a new process to a loaded model, with and without it."""

import os
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from common import bundle_from_arguments, interleave, ratio

ROUNDS = 15
LOAD = "import sys, desktop_vlm; desktop_vlm.load(sys.argv[1], device=sys.argv[2]).close()"
# The app cannot be told to skip the check, so the inference process is altered as it starts. Both sides import alike.
SITE = """
import json, os, sys

if "desktop_vlm.engine.serve" in " ".join(sys.orig_argv):
    from desktop_vlm.engine.integrity import CHECKSUM_LIST, ChecksumList, read_checked

    def unverified(folder, cancel):
        stored = read_checked(folder / CHECKSUM_LIST)
        return stored and ChecksumList(**json.loads(stored))

    if os.environ["VERIFIED"] == "no":
        ChecksumList.verified = unverified
"""


def load(model: str, device: str, site: str, verified: str) -> None:
    environment = {**os.environ, "PYTHONPATH": site, "VERIFIED": verified}
    subprocess.run([sys.executable, "-c", LOAD, model, device], env=environment, check=True)


def main() -> None:
    bundle = bundle_from_arguments(__doc__)
    with tempfile.TemporaryDirectory() as site:
        Path(site, "sitecustomize.py").write_text(SITE, encoding="utf-8")
        for device in ("cpu", "openvino"):
            starts = {verified: partial(load, bundle.name, device, site, verified) for verified in ("yes", "no")}
            seconds = interleave(starts, ROUNDS)
            checked, unchecked = map(statistics.median, seconds.values())
            print(f"{device}: {checked:.2f} s with the check, {unchecked:.2f} s without; {ratio(*seconds.values())}")


if __name__ == "__main__":
    main()
