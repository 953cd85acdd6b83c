"""The file that keeps what has been measured, so that rows can be run one at a time."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import setup

from desktop_vlm.backends.system import processor

from .engine import threads


def read(file: Path = setup.PEER_RESULTS) -> Any:
    """Only what was measured on this processor, with as many threads."""
    here = f"{processor()}, {threads()} threads"
    results = setup.read_json(file, {"machine": here, "samples": {}})
    if results["machine"] != here:
        sys.exit(f"{file} is from {results['machine']}, and this is {here}. Give another --results.")
    return results


def keep(samples: Mapping[str, object], file: Path = setup.PEER_RESULTS, **others: object) -> None:
    """Each measure takes the place of its last figures."""
    results = read(file)
    setup.write_json(file, results | others | {"samples": results["samples"] | dict(samples)})
