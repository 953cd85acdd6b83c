"""Making heads and one score of what someone's own exported scorer gives. Its scorer.json may say how."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from PIL import Image

from desktop_vlm.cancel import Cancel
from desktop_vlm.errors import ModelError
from desktop_vlm.families.registry import check_settings
from desktop_vlm.families.scorer import ScoreQuery
from desktop_vlm.graph.weights import Arrays, Floats
from desktop_vlm.language import tr
from desktop_vlm.networks.config import Config
from desktop_vlm.pipelines.ranking.mixture import softmax
from desktop_vlm.progress import Report
from desktop_vlm.worker.specialists import Specialist

SETTINGS = "scorer.json"
# EfficientMMOENet's export leaves its four outputs unnamed. The third is a class's number.
_MMOE_HEADS = ("complete_score", "audits", "category_of_dishes", "main_obvious_score")
_OVERALL = ("score", "overall", "rating", "appeal", "aesthetic", "quality", "audits", "obj1")  # by preference


class _Settings(msgspec.Struct, forbid_unknown_fields=True):
    heads: list[str] = []  # names for the outputs, in their order
    score: str = ""  # the head to rank by
    range: tuple[float, float] = (0, 1)  # the worst and the best value of a head that is one number
    labels: dict[str, list[str]] = {}  # for each head that chooses a class, their names
    anno: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Heads:
    score: float  # from 0 to 1, if the scorer keeps to its range
    values: dict[str, float | str]
    features: Floats  # all its outputs in a row, for learning


@dataclass(frozen=True)
class ExportedScorer:
    specialist: Specialist[ScoreQuery, Arrays]
    settings: _Settings
    file: Path  # of the settings, which need not exist

    @classmethod
    def open(
        cls, folder: Path, anno: Sequence[float] | None, device: str, cache: bool, report: Report, cancel: Cancel
    ) -> Self:
        if not os.path.isdir(folder):  # noqa: PTH112  (never raises)
            raise ModelError(tr("{folder} is not a folder. Give the folder that holds the scorer.", folder=folder))
        check_settings(folder, "scores")
        file = folder / SETTINGS
        try:
            settings = msgspec.convert(Config.read(file).values, _Settings) if file.exists() else _Settings()
        except msgspec.ValidationError as error:
            raise ModelError(tr("{file} has a wrong setting ({error}). Correct it.", file=file, error=error)) from None
        if settings.range[0] == settings.range[1]:
            raise ModelError(tr("In {file}, range must be the worst value and the best, such as [1, 10].", file=file))
        if anno is not None:
            settings.anno = tuple(anno)
        return cls(Specialist.get(folder.absolute(), device, cache, report, cancel, task="scores"), settings, file)

    def score(self, image: Image.Image, cancel: Cancel) -> Heads:
        outputs = self._named(self.specialist.ask(ScoreQuery(image, self.settings.anno), cancel))
        classes = {name: self._label(name, row) for name, row in outputs.items() if self._is_class(name, row)}
        grades = {name: _grade(row) for name, row in outputs.items() if name not in classes}
        if not grades or self.settings.score not in ("", *grades):
            raise ModelError(
                tr(
                    "The scorer has no head to rank by. Its heads are {heads}. As “score” in {file}, name one that is "
                    "not a class.",
                    heads=", ".join(outputs),
                    file=self.file,
                )
            )
        overall = [name for word in _OVERALL for name in grades if name.lower().removesuffix("_score") == word]
        worst, best = self.settings.range
        shares = [
            (grades[name] - worst) / (best - worst) if len(outputs[name]) == 1 else grades[name]
            for name in ([self.settings.score] if self.settings.score else overall[:1] or grades)
        ]
        values = {name: classes[name] if name in classes else round(grades[name], 6) for name in outputs}
        rows = [row for row in outputs.values() if row.dtype.kind == "f"]
        return Heads(float(np.mean(shares)), values, np.concatenate([*rows, shares], dtype=np.float32))

    def _named(self, outputs: Arrays) -> Arrays:
        names, rows = self.settings.heads or list(outputs), list(outputs.values())
        if len(set(names)) != len(rows) or len(names) != len(rows):
            raise ModelError(
                tr(
                    "In {file}, heads must give another name to each of the scorer's outputs, which are {outputs}.",
                    file=self.file,
                    outputs=", ".join(outputs),
                )
            )
        is_unnamed = not self.settings.heads and all(name[-1:].isdigit() for name in names)
        if is_unnamed and [row.dtype.kind for row in rows] == ["f", "f", "i", "f"]:
            names = list(_MMOE_HEADS)
        return {name: row for name, row in zip(names, rows, strict=True) if row.size}

    def _is_class(self, name: str, row: np.ndarray) -> bool:
        is_named_so = any(word in name.lower() for word in ("categor", "class", "label"))
        return name != self.settings.score and (name in self.settings.labels or is_named_so or row.dtype.kind != "f")

    def _label(self, name: str, row: np.ndarray) -> float | str:
        number = int(row.argmax() if len(row) > 1 and row.dtype.kind == "f" else row[0])
        labels = self.settings.labels.get(name, [])
        return labels[number] if 0 <= number < len(labels) else number


def _grade(row: np.ndarray) -> float:
    """Several numbers are the probabilities or logits of grades, worst first: their mean grade is from 0 to 1."""
    if len(row) == 1:
        return float(row[0])
    values = row.astype(np.float32)
    are_shares = values.min() >= 0 and abs(values.sum() - 1) < 0.01
    return float(np.clip((values if are_shares else softmax(values)) @ np.linspace(0, 1, len(row)), 0, 1))
