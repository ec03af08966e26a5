"""The trunk's published weights: fetched once, checked, and turned into the integers that a target holds."""

import hashlib
import os
from collections.abc import Mapping
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vocus.core.files import PathLike, read_bytes
from vocus.core.progress import Progress
from vocus.errors import FileError, InputError
from vocus.kernels.arrays import Array
from vocus.top_down.neural.layers import Quantized
from vocus.top_down.neural.trunk import ONE, STAGES, Trunk

REPOSITORY, FILE = "timm/mobilenetv4_conv_small.e2400_r224_in1k", "model.safetensors"

_REVISION = "331fb803779522b685cf942e15f914fb6741c1eb"
_SHA256 = "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4"
_MEGABYTES = 15
_OTHER_WAYS = (
    f"Get {FILE} from https://huggingface.co/{REPOSITORY} and name its folder with model=FOLDER (--model), "
    'or learn with method="appearance" (--method appearance), which needs no network.'
)


class World(NamedTuple):
    """What every target knows beforehand. The scripts in tools/ measure and learn it."""

    projections: list[Quantized]  # one for each map
    samples: Array  # int8: the centers of clusters of crops, which stand for things in general
    objectness: list[Quantized]  # learned from generated scenes


@lru_cache(maxsize=1)
def world() -> World:
    """The tables that come with the package."""
    photos, generated = _table("world.npz"), _table("objectness.npz")
    return World(_layers_in(photos), photos["samples"], _layers_in(generated))


def _table(name: str) -> dict[str, Array]:
    with (files(__package__) / name).open("rb") as file, np.load(file) as table:
        return dict(table)


def _layers_in(table: Mapping[str, Array]) -> list[Quantized]:
    return [Quantized(table[f"weights{index}"], table[f"factors{index}"]) for index in range(len(table) // 2)]


def pretrained_trunk(model: PathLike | None, progress: Progress) -> Trunk:
    """The trunk from a folder or file, or else from the hub's cache, to which it is downloaded once."""
    if not isinstance(model, str | os.PathLike | None):
        raise InputError(f"model must be the path of a folder that holds {FILE}, not {model!r}.")
    return _trunk_in((weights_file(progress) if model is None else Path(model).expanduser()).resolve())


def weights_file(progress: Progress) -> Path:
    """The published file. Only the first call on a machine uses the network."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    if isinstance(kept := try_to_load_from_cache(REPOSITORY, FILE, revision=_REVISION), str):
        return Path(kept)
    what = f"downloading the pretrained network ({_MEGABYTES} MB, once)"
    progress(what, 0, 1)
    try:
        # Without a network this fails at once, where the download would try again for minutes.
        get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE, revision=_REVISION), timeout=10)
        path = hf_hub_download(REPOSITORY, FILE, revision=_REVISION)
    except Exception as error:  # the kinds differ with the HTTP library that the hub's version uses
        cause = type(error).__name__
        raise FileError(f"cannot download the pretrained network ({cause}). {_OTHER_WAYS}") from error
    progress(what, 1, 1)
    return Path(path)


def published_layers(path: Path) -> list[Quantized]:
    """The layers in the published file, with each batch normalization folded into its convolution."""
    from safetensors.numpy import load

    path = path / FILE if path.is_dir() else path
    try:
        data = read_bytes(path, limit=4 * _MEGABYTES << 20, kind="pretrained network")
    except FileError as error:
        raise FileError(f"{error} {_OTHER_WAYS}") from error
    if hashlib.sha256(data).hexdigest() != _SHA256:
        raise FileError(f"{path}: its checksum is not the published network's. Remove it. {_OTHER_WAYS}")
    tensors = load(data)
    return [_folded(tensors, name) for stage in STAGES for name in stage]


@lru_cache(maxsize=1)
def _trunk_in(path: Path) -> Trunk:
    return Trunk.of([*published_layers(path), *world().projections, *world().objectness])


def _folded(tensors: Mapping[str, Array], name: str) -> Quantized:
    convolution, norm = ("conv_stem", "bn1") if name == "stem" else (f"{name}.conv", f"{name}.bn")
    norm = norm if f"{norm}.bias" in tensors else f"{norm}1"
    gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
    biases = tensors[f"{norm}.bias"] - gain * tensors[f"{norm}.running_mean"]
    weights = tensors[f"{convolution}.weight"].transpose(0, 2, 3, 1)
    if name == "stem":
        weights = np.pad(weights, [(0, 0)] * 3 + [(0, 1)])  # the input's fourth channel
    return Quantized.of(weights.reshape(len(gain), -1) * gain[:, None], biases * ONE)
