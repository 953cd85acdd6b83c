"""What a job does not take, counted by the reason."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, Self

from desktop_vlm.language import tr, trn

Why = Literal["format", "cloud", "mask", "subfolder", "system", "hidden", "other"]

_KEPT_NAMES = 100


@dataclass
class _Group:
    why: Why
    format: str
    count: int = 0
    names: list[str] = field(default_factory=list)


class LeftOut:
    def __init__(self) -> None:
        self._groups: dict[tuple[Why, str], _Group] = {}

    def add(self, why: Why, name: str, format: str = "") -> None:
        group = self._groups.setdefault((why, format), _Group(why, format))
        group.count += 1
        if len(group.names) < _KEPT_NAMES:
            group.names.append(name)

    @property
    def count(self) -> int:
        return sum(group.count for group in self._groups.values())

    def sentences(self, most_names: int = 3) -> Iterator[str]:
        """One for each reason, with the first few names."""
        for group in sorted(self._groups.values(), key=lambda each: (each.why == "other", each.why, each.format)):
            has_more = len(group.names) > most_names or len(group.names) == _KEPT_NAMES
            names = ", ".join([*group.names[:most_names], *["…"] * has_more])
            yield tr("Left out {what}: {names}", what=_what(group), names=names)

    def to_json(self) -> str:
        return json.dumps([vars(group) for group in self._groups.values()])

    @classmethod
    def from_json(cls, text: str) -> Self:
        left_out = cls()
        left_out._groups = {(each["why"], each["format"]): _Group(**each) for each in json.loads(text)}
        return left_out


def _what(group: _Group) -> str:
    count = group.count
    match group.why:
        case "format":
            return trn(
                "{count:,} {format} file, a format that jobs do not read (export it as JPEG or PNG)",
                "{count:,} {format} files, a format that jobs do not read (export them as JPEG or PNG)",
                count,
                format=group.format,
            )
        case "cloud":
            return trn(
                "{count:,} file that is only in the cloud (have it kept on this computer)",
                "{count:,} files that are only in the cloud (have them kept on this computer)",
                count,
            )
        case "mask":
            return trn("{count:,} training mask", "{count:,} training masks", count)
        case "subfolder":
            return trn(
                "{count:,} subfolder, as subfolders were not asked for",
                "{count:,} subfolders, as subfolders were not asked for",
                count,
            )
        case "system":
            return trn(
                "{count:,} folder of thumbnails, snapshots or deleted files",
                "{count:,} folders of thumbnails, snapshots or deleted files",
                count,
            )
        case "hidden":
            return trn("{count:,} hidden picture or folder", "{count:,} hidden pictures or folders", count)
        case "other":
            return trn("{count:,} file that is no picture", "{count:,} files that are no pictures", count)
