"""DETR, a specialist that finds objects of a fixed list of classes."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from desktop_vlm.families.family import Part, Predictor, Run
from desktop_vlm.families.image_processor import IMAGENET_MEAN, IMAGENET_SPREAD, ImageProcessor, preprocessing
from desktop_vlm.graph.builder import Graph
from desktop_vlm.graph.byte_convolutions import FeatureMap, calibration_picture
from desktop_vlm.graph.weights import Arrays, Checkpoint, Weights
from desktop_vlm.networks.config import Config
from desktop_vlm.networks.detr import DetrNetwork
from desktop_vlm.types import Box, Finding

_MOST_PIXELS = 672, 1120  # along each edge. The publisher's 800 and 1333 take half as long again, and find no more
_LEAST_CONFIDENCE = 0.1  # of a finding that is kept; a pipeline applies its own, higher threshold
# COCO numbers 91 classes and labels only 80. config.json names the others too, though the model can never find them.
_COCO_CLASSES, _UNLABELLED = 91, {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}


class Detr(Predictor[Image.Image, tuple[Finding, ...]]):
    is_quantised = True

    def __init__(self, folder: Path) -> None:
        config, processor = Config.read(folder / "config.json"), preprocessing(folder)
        self._network = DetrNetwork.from_config(config)
        names = (config / "id2label").values
        self._classes = len(names)
        known = set(range(len(names))) - (_UNLABELLED if len(names) == _COCO_CLASSES else set())
        self._names = {index: str(names.get(str(index), index)) for index in sorted(known)}
        self.labels = tuple(self._names.values())
        processor.require("do_resize", True)
        size = processor / "size"
        self._shortest = min(size.count("shortest_edge", 800), _MOST_PIXELS[0])
        self._longest = min(size.count("longest_edge", 1333), _MOST_PIXELS[1])
        self._processor = ImageProcessor.from_config(
            processor, Image.Resampling.BILINEAR, IMAGENET_MEAN, IMAGENET_SPREAD
        )

    def build(self, part: Part, graph: Graph, checkpoint: Checkpoint) -> None:
        pixels = replace(graph.input("pixel_values", [1, 3, "height", "width"]), width=3)
        positions = graph.input("position_embeddings", [1, "cells", self._network.width])
        sample = None
        if graph.target.linear != "float":
            sample = self._processor.values(calibration_picture()).transpose(1, 2, 0)
        logits, boxes = self._network(FeatureMap(pixels, sample), positions, Weights(checkpoint), self._classes)
        graph.output("logits", logits, [1, self._network.queries, logits.width])
        graph.output("boxes", boxes, [1, self._network.queries, 4])

    def inputs(self, picture: Image.Image) -> Arrays:
        width, height = self.input_size(*picture.size)
        pixels = self._processor.values(np.asarray(self._processor.resize(picture, width, height)))
        return {"pixel_values": pixels[None], "position_embeddings": self._network.positions(height, width)}

    def input_size(self, width: int, height: int) -> tuple[int, int]:
        """As large as the limits on both edges allow, rounded as transformers rounds it."""
        short, long = sorted((width, height))
        exact = self._longest * short / long if long / short * self._shortest > self._longest else self._shortest
        if round(exact) == short:
            return width, height
        short, long = max(1, round(exact)), int(exact * long / short)
        return (short, long) if width < height else (long, short)

    def predict(self, picture: Image.Image, run: Run) -> tuple[Finding, ...]:
        outputs = run("encoder", self.inputs(picture))
        logits, boxes = outputs["logits"][0], outputs["boxes"][0]
        probabilities = np.exp(logits - np.logaddexp.reduce(logits, axis=-1, keepdims=True))[:, :-1]
        centres, sizes = boxes[:, :2], boxes[:, 2:]
        corners = np.concatenate([centres - sizes / 2, centres + sizes / 2], axis=-1).clip(0, 1)
        found = zip(probabilities.argmax(-1).tolist(), probabilities.max(-1).tolist(), corners.tolist(), strict=True)
        return tuple(
            Finding("object", Box(self._names[index], *edges), confidence)
            for index, confidence, edges in found
            if confidence >= _LEAST_CONFIDENCE and index in self._names
        )
