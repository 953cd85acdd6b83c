"""A person's ratings of pictures, from a CSV with the columns `image` and `score`."""

import math
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean

from desktop_vlm.errors import UsageError
from desktop_vlm.folders.edits import SidecarError
from desktop_vlm.folders.tables.csv_table import CsvTable, NoImageColumn
from desktop_vlm.folders.tables.picture_rows import spellings
from desktop_vlm.folders.tables.table import IMAGE
from desktop_vlm.language import tr, trn
from desktop_vlm.wording import whole_characters

_SCORE = "score"
_UNRATED = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")
_LARGEST = 64 << 20  # bytes


def read_ratings(file: Path, ranked: Sequence[Path], warn: Callable[[str], None]) -> dict[Path, float]:
    """A path may start from the table's folder or the working one; a bare name may be that of one of `ranked`.

    A picture that is rated several times gets the mean.
    """
    table, by_name = _open(file), defaultdict(list)
    for path in ranked:
        by_name[path.name].append(path)
    ratings, missing, is_any = defaultdict(list), [], False
    for row in table.rows():
        name, text = table.get(row, IMAGE), table.get(row, _SCORE)
        if not name.strip() or text.strip().lower() in _UNRATED:
            continue
        is_any = True
        if not (found := _find(name, file.parent, by_name)):
            missing.append(whole_characters(name))
        elif (score := _number(text, table.decimal_mark)) is None:
            raise UsageError(
                tr(
                    "In row {row} of {file}, the score “{value}” is not a number. Write one such as 4 or 4.5.",
                    row=row + 1,
                    file=file,
                    value=whole_characters(text[:40]),
                )
            )
        else:
            ratings[found].append(score)
    if not is_any:
        raise UsageError(_no_ratings(file))
    if missing:
        sentence = trn(
            "{count} picture in {file} was not found: {name}. Paths start from that file's folder, or the working one.",
            "{count} pictures in {file} were not found, such as {name}. Paths start from that file's folder, or the "
            "working one.",
            len(missing),
            file=file,
            name=missing[0],
        )
        if not ratings:
            raise UsageError(sentence)
        warn(sentence)
    return {path: fmean(scores) for path, scores in ratings.items()}


def _open(file: Path) -> CsvTable:
    try:
        with file.open("rb") as opened:
            data = opened.read(_LARGEST + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UsageError(tr("{file} cannot be read ({cause}). Check its name.", file=file, cause=cause)) from None
    if len(data) > _LARGEST:
        raise UsageError(tr("{file} is over 64 MB, too large for a table of ratings. Check its name.", file=file))
    try:
        return CsvTable(data, (IMAGE, _SCORE))
    except NoImageColumn:
        raise UsageError(_no_ratings(file)) from None
    except SidecarError as error:
        raise UsageError(error.reason(file)) from None


def _no_ratings(file: Path) -> str:
    return tr("{file} holds no ratings. It must be a CSV with the columns “image” and “score”.", file=file)


def _find(name: str, folder: Path, by_name: dict[str, list[Path]]) -> Path | None:
    names = list(spellings(name))
    names += [
        os.fsdecode(each.encode(errors="replace")) for each in names
    ]  # where the locale is not UTF-8, but files are
    found = [start / each for start in (folder, Path()) for each in names]
    found += [by_name[each][0] for each in names if len(by_name.get(each, ())) == 1]
    return next((Path(os.path.abspath(each)) for each in found if os.path.isfile(each)), None)  # noqa: PTH100, PTH113


def _number(text: str, mark: str) -> float | None:
    """`mark` is the table's decimal mark, which tells 1,250 from 1.250."""
    text = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", text)).replace("\u2212", "-").removesuffix("%")
    if text and set(text) <= set("★☆*"):
        return len(text) - text.count("☆")
    group = "." if mark == "," else ","
    if re.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:[{group}]\d{{3}})++(?:[{mark}]\d*)?", text):
        text = text.replace(group, "")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
