"""Runs each feature once on small generated inputs, so that its kernels are compiled and cached.

Real calls are the one sure way to get the argument types that later runs will have.
"""

import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import vocus
from vocus.cli.output import say
from vocus.demo.network import LEFT_OUT, has_network
from vocus.demo.rooms import room
from vocus.demo.scenes import scene, scenes
from vocus.demo.surveys import write_survey
from vocus.draw import draw_heat, draw_regions
from vocus.imaging.octaves import Octaves
from vocus.imaging.pixels import LAYOUTS
from vocus.imaging.rearrange import turned
from vocus.kernels.arrays import Array
from vocus.top_down.appearance.colors import BINS
from vocus.top_down.appearance.descriptor import describe
from vocus.top_down.learn import METHODS
from vocus.top_down.neural.inputs import as_input, patches_of
from vocus.top_down.neural.layers import Matrix, Quantized

_SMALL: dict[str, Any] = {"shape": (240, 320), "size": (30, 40), "clutter": 10}
_BRIEF: dict[str, Any] = {"stages": 2, "positives": 200, "negatives": 200, "features": 100}


def rehearsals() -> dict[str, Callable[[], None]]:
    """A function for each group of features, by its name."""
    methods = {name: partial(_learn_and_search, name) for name in METHODS}
    others = {"tracking": _tracking, "cascades": _cascades, "scans": _scans, "rasters": _rasters}
    return {"images": _images, **methods, **others}


def rehearse(names: Iterable[str]) -> None:
    """Run some of the rehearsals. Two more, "demo" and "search", have about half of what those need."""
    for name in names:
        (rehearsals() | {"demo": _second_half_of_demo, "search": _second_half_of_search})[name]()


def _second_half_of_search() -> None:
    """A search with a target compiles the first stage of the templates meanwhile."""
    octaves = Octaves(vocus.Scene(np.zeros((64, 64, 3), np.uint8)).image)
    poses = np.array([[32, 32, 30, 30, 0]], np.float32)
    describe(octaves, poses, np.zeros(BINS, np.float32))
    batch = as_input(patches_of(octaves, poses, (64, 64)), 1)
    Matrix(Quantized.of(np.ones((1, 4)), np.zeros(1)))(batch.reshape(-1, 4))


def _second_half_of_demo() -> None:
    """The demo itself compiles the first stage of the templates, and the network, meanwhile."""
    image = scene(9, **_SMALL).image
    octaves = Octaves(vocus.Scene(image).image)
    for angle in (0, 1):
        describe(octaves, np.array([[99, 99, 30, 30, angle]], np.float32), np.zeros(BINS, np.float32))
    found = vocus.explain(image)
    draw_heat(draw_regions(image, found.foci), found.saliency)


def _inputs() -> list[Any]:
    """Color, gray, large and masked images, which take different paths."""
    image = scene(9, **_SMALL).image
    mask = np.indices(image.shape[:2])[0] > 20
    return [image, image[..., 1], np.tile(image, (8, 8, 1)), vocus.Scene(image, mask=mask)]


def _images() -> None:
    for image in _inputs():
        vocus.search(image)
        vocus.search(image, size=(20, 60))
        vocus.saliency(image)
    image = _inputs()[0]
    draw_heat(draw_regions(image, vocus.search(image)), vocus.saliency(image))
    turned(image, True, True, False)
    for layout in LAYOUTS:
        vocus.Scene(image if layout in ("rgb", "bgr") else image[..., 0], layout=layout)
    for dtype in (np.uint8, np.uint16, np.int16, np.int32, np.int64, np.float32, np.float64):
        for channels in (1, 3, 4):
            vocus.Scene(image[..., [0, 1, 2, 0][:channels]].astype(dtype))


def _learn_and_search(method: str) -> None:
    if METHODS[method].takes_model and not has_network():
        say(f"{LEFT_OUT} Its kernels are compiled on first use.")
        return
    for rotate in (False, True)[: 1 if method == "paper" else 2]:
        target = vocus.learn(scenes(2, **_SMALL), method=method, rotate=rotate)
        for image in _inputs():
            vocus.search(image, target)
            vocus.explain(image, target, top_down=0.5, size=(20, 60))


def _tracking() -> None:
    example = scene(9, **_SMALL)
    target = vocus.learn(example, method="appearance")
    for image in _inputs()[:2]:
        for tracker in (vocus.Tracker(target, sweep=2), vocus.Tracker.from_box(image, example.boxes)):
            for _ in range(4):
                tracker.update(image)


def _rasters() -> None:
    if find_spec("rasterio") is None:
        say("Rasters are left out, since they need the geo extra.")
        return
    with tempfile.TemporaryDirectory() as folder:
        write_survey(folder, pixel=0.2)
        target = vocus.learn(vocus.read_examples(Path(folder, "balls.geojson")), method="appearance")
        for bands in ((3, 2, 1), (1,)):
            vocus.search(vocus.Raster(Path(folder, "ortho.tif"), bands), target)


def _cascades() -> None:
    for edges in (False, True):
        cascade = vocus.train_cascade(scenes(4, **_SMALL), edges=edges, on_note=_ignore, **_BRIEF)
        for image in _inputs()[:2]:
            cascade.detect(image)
            vocus.detect(image, cascade)
            vocus.detect(image, cascade, tile=64, recheck=True)


def _scans() -> None:
    examples = [room(seed).example() for seed in range(3)]
    cascades = vocus.train_cascade(examples, views=1, on_note=_ignore, **_BRIEF)
    target, given = vocus.learn(examples, method="appearance"), examples[0].image
    depth = np.linspace(1, 3, 60 * 80).reshape(60, 80)
    scans = [
        vocus.Scan.from_depth(values, fov=60)
        for values in (depth.astype(np.float32), (1000 * depth).astype(np.uint16))
    ]
    for dtype in (np.float32, np.float64):
        table = np.column_stack([given.points, given.reflectance]).astype(dtype)
        colors = np.full((len(table), 3), 128, np.uint8)
        scans += [
            vocus.Scan(table),
            vocus.Scan(table[:, :3].copy(), color=colors),
            vocus.Scan(table, fov=360),
        ]
        scans += [vocus.Scan(table, view="perspective"), vocus.Scan(table, resolution=0.1)]
    scans.append(vocus.Scan(_full_turn()))
    for scan in scans:
        scan.locate(vocus.search(scan))
    vocus.detect(given, cascades, target)
    cascades.detect(given)


def _full_turn() -> Array:
    """A round room with a post right behind the scanner, where the panorama would be cut."""
    left, up = np.radians(np.mgrid[-180:180:0.5, -15:15:0.5]).reshape(2, -1)
    rays = np.column_stack([np.cos(up) * np.cos(left), np.cos(up) * np.sin(left), np.sin(up)])
    return np.asarray(rays * np.where(abs(left) > np.radians(174), 3.0, 8.0)[:, None])


def _ignore(note: str) -> None:
    """Remarks on how well these toy cascades were trained are of no interest."""
