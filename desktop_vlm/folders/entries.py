"""What an entry of a folder is to a job: a picture, something to leave out and count, or nothing of note."""

# ruff: noqa: PTH110, PTH113

import os
import re
from collections.abc import Callable, Collection
from functools import cache
from os.path import exists, isfile  # which, unlike Path's, never raise
from pathlib import Path

from desktop_vlm.errors import PictureError
from desktop_vlm.folders.disk import is_placeholder
from desktop_vlm.folders.left_out import Why
from desktop_vlm.folders.stamps import fold
from desktop_vlm.pictures.formats import SUFFIXES, has_picture_signature, unread_format
from desktop_vlm.pictures.loader import thumbnail

# What goes with pictures, and is never missed: sidecars, tables, trainers' caches and the system's own notes.
_COMPANIONS = re.compile(
    r".*\.(txt|xmp|jsonl|csv|caption|tags|npz|aae|pp3|dop|on1)|thumbs\.db|desktop\.ini|\._.*", re.DOTALL
)
# Thumbnails, recycle bins and snapshots, as Synology, QNAP, NetApp, Buffalo, the desktops and Lightroom name them.
_SYSTEM_FOLDERS = re.compile(
    r"[#@$.]recycle(\.bin|d|r)?|recycler|[#@~.](recently-)?snap(shots?|sht)|\.zfs|\.trash.*|trashbox"
    r"|network trash folder|@eadir|@syno.*|#syno.*|@tmp|@sharebin|@sharesnap|@transcode|\.?@__thumb|\.thumbnails|\.wdmc"
    r"|__macosx|system volume information|lost\+found|.*\.lrdata"
)
_MASK_LABEL = re.compile(r".+-(mask|cond)label\d*")  # OneTrainer's
_MASK_NAME = re.compile(r"(.+?)[-_. ]+mask(?:[-_ ]?\d+)?|mask[-_. ]+(.+)")
_MASK_FOLDER = re.compile(r"(.*[-_. ])?(masks?|masklabels?)([-_. ].*)?")
_ICLOUD_STUB = re.compile(r"\.(.+)\.icloud")


def is_plain_picture(entry: os.DirEntry[str]) -> bool:
    """Whether the listing alone shows it to be a picture and no mask, as it does of nearly all."""
    name = entry.name.casefold()
    is_plain = name.endswith(SUFFIXES) and name[0] != "." and "mask" not in name and "condlabel" not in name
    return is_plain and entry.is_file(follow_symlinks=False)


def is_mask_folder(folder: Path) -> bool:
    return bool(_MASK_FOLDER.fullmatch(fold(folder.name)))


def is_picture(path: Path) -> bool:
    """A broken link with a picture's name counts, so that it is reported rather than silently left out."""
    if path.suffix.lower() in SUFFIXES:
        return isfile(path) or not exists(path)
    return _may_open(path) and has_picture_signature(path)


def why_not_entered(folder: Path, recursive: bool) -> Why | None:
    if _SYSTEM_FOLDERS.fullmatch(folder.name.casefold()):
        return "system"
    return "hidden" if folder.name.startswith(".") else None if recursive else "subfolder"


def is_noteworthy(file: Path) -> bool:
    name = file.name.casefold()
    if _COMPANIONS.fullmatch(name):
        return False
    return not name.startswith(".") or file.suffix.lower() in SUFFIXES or bool(_ICLOUD_STUB.fullmatch(name))


def why_not_taken(file: Path, stems: Callable[[], Collection[str]], is_among_masks: bool) -> tuple[Why, str] | None:
    """With the format, if that is the reason. `stems` gives those of the folder's entries, folded."""
    if stub := _ICLOUD_STUB.fullmatch(file.name):
        return "cloud" if Path(stub[1]).suffix.lower() in SUFFIXES else "other", ""
    if file.name.startswith("."):
        return "hidden", ""
    if not is_picture(file):
        if format := unread_format(file, _may_open(file)):
            return "format", format
        return "cloud" if not _is_known(file.suffix.lower()) and _may_be_remote(file) else "other", ""
    if is_placeholder(file):
        return "cloud", ""
    return ("mask", "") if _is_mask(file, stems, is_among_masks) else None


def _may_open(file: Path) -> bool:
    """Opening a file makes a cloud drive download it, so only one whose name shows no kind is opened."""
    suffix = file.suffix.lower()
    if _COMPANIONS.fullmatch(file.name.casefold()) or _is_known(suffix) or unread_format(file, may_open=False):
        return False
    return isfile(file) and not _may_be_remote(file)


def _may_be_remote(file: Path) -> bool:
    """Linux's cloud drives have no mark for a placeholder but that it takes no room, as tiny files need not."""
    try:
        status = file.stat()
    except OSError:
        return False
    return is_placeholder(file) or (status.st_size > 4096 and getattr(status, "st_blocks", 1) == 0)


@cache
def _is_known(suffix: str) -> bool:
    """As that of something other than a picture."""
    import mimetypes

    kind = mimetypes.MimeTypes().types_map[True].get(suffix, "")  # Python's own table, the same on every computer
    is_other_kind = bool(kind) and not kind.startswith("image/") and kind != "application/octet-stream"
    return is_other_kind or suffix[1:] in _OTHER_KINDS


_OTHER_KINDS = re.findall(
    r"\w+",
    "mkv m4v mts m2ts ts wmv flv vob mxf braw r3d insv lrv lrf m4a flac ogg wma docx xlsx pptx odt ods odp rtf md epub"
    " pages numbers key 7z rar gz bz2 xz zst iso dmg exe msi dll safetensors ckpt pt pth gguf onnx parquet sqlite db"
    " lrcat toml yaml yml",
)


def _is_mask(file: Path, stems: Callable[[], Collection[str]], is_among_masks: bool) -> bool:
    """A name is not enough, since `face_mask.jpg` may well be a photo."""
    stem = fold(file.stem)
    if _MASK_LABEL.fullmatch(stem):
        return True
    named = _MASK_NAME.fullmatch(stem)
    owner = named and (named[1] or named[2])
    is_beside_its_picture = bool(owner and (owner in stems() or Path(owner).stem in stems()))
    if not is_beside_its_picture and not is_among_masks:
        return False
    try:
        small = thumbnail(file, 128)
    except PictureError:
        return False
    colours = sorted(small.getcolors(128 * 128) or (), reverse=True)
    is_grey = small.convert("HSV").getchannel("S").point(lambda level: 255 * (level > 16)).getbbox() is None
    return is_grey and sum(count for count, _ in colours[:3]) >= 0.7 * small.width * small.height
