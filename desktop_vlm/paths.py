"""Where the app keeps things. `DESKTOP_VLM_HOME` moves all of it."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    if chosen := os.environ.get("DESKTOP_VLM_HOME"):
        return Path(chosen).expanduser().absolute()
    return platformdirs.user_data_path("desktop-vlm", appauthor=False)


def models() -> Path:
    return home() / "models"


def cache() -> Path:
    """Everything under here can be deleted, and is made again offline."""
    return home() / "cache"


def packages(device: str) -> Path:
    """Where pip puts a runtime that only this device uses."""
    return home() / "runtimes" / device


def asset(name: str) -> Path:
    package = Path(__file__).parent
    installed = package / "assets" / name
    return installed if installed.exists() else package.parent / "assets" / name
