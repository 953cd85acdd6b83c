"""Ask a vision-language model about pictures, offline.

with desktop_vlm.load() as model:
    print(model.chat("photo.jpg").ask("What is this?").text)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from desktop_vlm.errors import Error
from desktop_vlm.progress import Progress
from desktop_vlm.version import VERSION

if TYPE_CHECKING:
    from desktop_vlm.api.chat import Chat
    from desktop_vlm.api.locate import locate
    from desktop_vlm.api.model import Model, load
    from desktop_vlm.api.read import read
    from desktop_vlm.api.transcribe import transcribe
    from desktop_vlm.documents.loader import open_document, open_image
    from desktop_vlm.folders.index.calls import duplicates, find
    from desktop_vlm.folders.shoot import rank
    from desktop_vlm.page import Page
    from desktop_vlm.server.running import serve
    from desktop_vlm.types import Answer, Message

__all__ = [
    "Answer",
    "Chat",
    "Error",
    "Message",
    "Model",
    "Page",
    "Progress",
    "duplicates",
    "find",
    "load",
    "locate",
    "open_document",
    "open_image",
    "rank",
    "read",
    "serve",
    "transcribe",
]
__version__ = VERSION

# Imported on first use, so that importing the package, or any one module of it, stays quick.
_HOMES = {
    "Answer": "types",
    "Chat": "api.chat",
    "Message": "types",
    "Model": "api.model",
    "Page": "page",
    "duplicates": "folders.index.calls",
    "find": "folders.index.calls",
    "load": "api.model",
    "locate": "api.locate",
    "open_document": "documents.loader",
    "open_image": "documents.loader",
    "rank": "folders.shoot",
    "read": "api.read",
    "serve": "server.running",
    "transcribe": "api.transcribe",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
