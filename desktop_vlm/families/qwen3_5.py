"""Qwen3.5: Qwen3-VL's way with pictures, and a decoder whose layers are mostly recurrent. Thinking is off."""

from dataclasses import replace
from pathlib import Path

from desktop_vlm.families.family import Control, Messages, Part, Piece
from desktop_vlm.families.qwen3_vl import QwenFamily
from desktop_vlm.graph.builder import Value
from desktop_vlm.graph.weights import Weights
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.qwen3_5 import Qwen35Text
from desktop_vlm.networks.qwen3_vision import Qwen3Vision

_NO_THOUGHTS: list[Piece] = [Control("<think>"), "\n\n", Control("</think>"), "\n\n"]


class Qwen35(QwenFamily):
    def __init__(self, folder: Path) -> None:
        config = Config.read(folder / "config.json")
        seeing = config / "vision_config"
        vision = Qwen3Vision.from_config(replace(seeing, values={**seeing.values, "deepstack_visual_indexes": []}))
        self._network = Qwen35Text.from_config(config / "text_config")
        super().__init__(folder, config, vision, self._network, placeholder=248056)
        self.states = self._network.states()

    def part_of(self, weight: str) -> Part:
        """The layer that predicts a second token is a part that we do not build."""
        return "head" if weight.startswith("mtp.") else super().part_of(weight)

    def prompt(self, messages: Messages) -> list[Piece]:
        """As in the publisher's template, texts are trimmed, and earlier answers lose their empty thoughts."""
        pieces = super().prompt([replace(each, text=each.text.strip() or each.text) for each in messages])
        return [*pieces, *_NO_THOUGHTS] if messages[-1].text else pieces

    def _logits(self, x: Value, w: Weights, head: Weights) -> Value:
        return self._network(x, w, head)
