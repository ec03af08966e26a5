"""Loads any kind of classifier from its file, its folder or its model's name."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from vocus.attentive import verifier
from vocus.attentive.detector import load_detector
from vocus.cascade import agreement
from vocus.cascade.model import Cascade
from vocus.core.classifier import Classifier
from vocus.core.files import PathLike, read_bytes
from vocus.core.stored import SIZE_LIMIT, format_name
from vocus.errors import FileError, InputError
from vocus.top_down import format as target_format

_KINDS = (
    "Give a cascade's XML file, a JSON file from `vocus train` or `vocus learn --verifier`, "
    "or a Hugging Face detector's folder or name, such as facebook/detr-resnet-50."
)
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_FILE_SUFFIXES = {".xml", ".json", ".pt", ".pth", ".onnx", ".bin", ".safetensors"}


def load_classifier(
    value: PathLike,
    *,
    classes: Iterable[str] | str | None = None,
    min_score: float | None = None,
    crop: int | None = None,
    device: str | None = None,
    **cascade_settings: Any,
) -> Classifier:
    """Load a cascade, a verifier, cascades for several modes, or a Hugging Face detector.

    Files are told apart by their content. `classes` and `crop` are for a detector (see
    `load_detector`), `min_score` and `device` for a detector or a verifier, and the rest for
    cascades (see `Cascade.with_settings`). An option that is `None` is left at its default.
    """
    given = {"classes": classes, "min_score": min_score, "crop": crop, "device": device, **cascade_settings}
    options: dict[str, Any] = {name: option for name, option in given.items() if option is not None}

    def applicable(kind: str, *names: str) -> dict[str, Any]:
        if unfit := sorted(set(options) - set(names)):
            raise InputError(f"{value} is a {kind}, which takes no {unfit[0]}. Leave that option out.")
        return options

    if _names_a_model(value):
        return load_detector(value, **applicable("detector", "classes", "min_score", "crop", "device"))
    data = read_bytes(value, limit=SIZE_LIMIT, kind="classifier file")
    declared = format_name(data)
    if declared == verifier.FORMAT.name:
        return replace(verifier.Verifier.load(value), **applicable("verifier", "min_score", "device"))
    if declared == agreement.FORMAT.name:
        return agreement.Agreement.load(value).with_settings(**applicable("cascade", *cascade_settings))
    if declared == target_format.FORMAT.name:
        raise FileError(f"{value}: this is a target, not a classifier. Give it as the target.")
    if b"<" in data[:256] or Path(value).suffix.lower() == ".xml":
        return Cascade.load(value).with_settings(**applicable("cascade", *cascade_settings))
    raise FileError(f"{value}: this is not a classifier. {_KINDS}")


def _names_a_model(value: PathLike) -> bool:
    """A folder, or a name like owner/model. A mistyped file must not be looked up on the hub."""
    if os.path.exists(value):
        return os.path.isdir(value)
    if (
        isinstance(value, str)
        and _HUB_NAME.fullmatch(value)
        and Path(value).suffix.lower() not in _FILE_SUFFIXES
    ):
        return True
    raise FileError(f"{value}: there is no such file or folder. {_KINDS}")
