"""Hugging Face object detectors as classifiers."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from vocus.attentive.adapter import CropClassifier
from vocus.attentive.pretrained import load_pretrained
from vocus.core.boxes import around, centers, sides
from vocus.core.files import PathLike
from vocus.errors import InputError
from vocus.kernels.arrays import Boxes, Pixels

_KIND = "AutoModelForObjectDetection"
_STRIDE = 32  # feature pyramids need sides that are multiples of it
_TILE_ZOOM = 2.0
_CONTEXT = 4.0  # detectors are trained on scenes, and miss an object that fills the picture
_GPU_BATCH = 16


def load_detector(
    model: PathLike,
    *,
    classes: Iterable[str] | str | None = None,
    min_score: float = 0.5,
    crop: int | None = None,
    device: str | None = None,
) -> CropClassifier:
    """Load an object detector by its Hugging Face name or folder. Needs the `models` extra.

    `classes` are the labels to report. `crop` is the side of what the network sees; by default
    that is 320 pixels at a focus, and a tile enlarged twice, up to the model's usual size.
    `device` is a PyTorch device; by default a GPU is used where present.
    """
    name = os.fspath(model)
    pretrained = load_pretrained(_KIND, name, device)
    known = dict(sorted(pretrained.network.config.id2label.items()))
    if classes is not None:
        known = _chosen(known, [classes] if isinstance(classes, str) else classes, name)
    usual, padded = pretrained.processor.size, pretrained.processor.pad_size
    # A model that was trained on one size, by resizing or by padding, gets crops that fill that size.
    fixed = (
        min(padded["height"], padded["width"])
        if padded and pretrained.processor.do_pad
        else usual.get("height")
    )
    return _Detector(
        _DetectorCall(name, device, min_score, tuple(known)),
        labels=tuple(known.values()),
        size=fixed if crop is None else crop,
        context=_CONTEXT,
        min_score=min_score,
        batch=1 if pretrained.network.device.type == "cpu" else _GPU_BATCH,
        usual_side=usual.get("shortest_edge") or usual.get("max_height") or fixed or 800,
    )


@dataclass(frozen=True)
class _DetectorCall:
    """The function over crops. It pickles as the model's name."""

    name: str
    device: str | None
    min_score: float
    classes: tuple[int, ...]  # the model's ids of the classes to report

    def __call__(self, crops: Pixels) -> list[list[list[float]]]:
        model = load_pretrained(_KIND, self.name, self.device)
        results = model.processor.post_process_object_detection(
            model.run(crops), threshold=self.min_score, target_sizes=[crops.shape[1:3]] * len(crops)
        )
        return [
            self._rows(*(result[key].tolist() for key in ("boxes", "scores", "labels"))) for result in results
        ]

    def _rows(self, boxes: list[list[float]], scores: list[float], ids: list[int]) -> list[list[float]]:
        found = zip(boxes, scores, ids, strict=True)
        return [[*box, score, self.classes.index(one)] for box, score, one in found if one in self.classes]


@dataclass(frozen=True)
class _Detector(CropClassifier):
    """Crops that look like the whole photos on which detectors are trained."""

    usual_side: int = 800
    focus_crop: ClassVar[int] = 320

    def windows_around(self, objects: Boxes, shape: tuple[int, int]) -> Boxes:
        side = sides(super().windows_around(objects, shape)).clip(max=max(shape))
        reach = np.minimum(side, shape[::-1]) / 2
        return around(centers(objects).clip(reach, shape[::-1] - reach), side)

    def area_crop(self, width: float, height: float) -> tuple[int, int]:
        zoom = min(_TILE_ZOOM, self.usual_side / min(width, height), 2 * self.usual_side / max(width, height))
        across, down = (max(1, round(side * zoom / _STRIDE)) * _STRIDE for side in (width, height))
        return across, down


def _chosen(known: dict[int, str], classes: Iterable[str], model: str) -> dict[int, str]:
    """The ids and names of the wanted classes, in any letter case."""
    wanted = {name.strip().casefold() for name in classes}
    if not wanted:
        raise InputError("classes is empty. Name at least one, or leave it out to report all.")
    if unknown := wanted - {name.casefold() for name in known.values()}:
        choices = ", ".join(sorted(set(known.values())))
        raise InputError(f"{model} has no class {min(unknown)!r}. Choose from: {choices}.")
    return {number: name for number, name in known.items() if name.casefold() in wanted}
