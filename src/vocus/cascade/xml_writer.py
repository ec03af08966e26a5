"""Cascades as XML in OpenCV's current format."""

from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import quote

import numpy as np

from vocus.cascade.settings import ScanSettings
from vocus.cascade.stages import Stages
from vocus.cascade.xml_reader import NUMBERS, TEXTS, VERSION, feature_set
from vocus.errors import InputError


def write_xml(window: tuple[int, int], stages: Stages, settings: ScanSettings, **own: Any) -> bytes:
    """The file for a `Cascade` with these fields. Those that OpenCV lacks go into a <vocus> element."""
    if not len(stages):
        raise InputError("a cascade without stages cannot be saved.")
    lines = [
        '<?xml version="1.0"?>\n<opencv_storage>\n<cascade type_id="opencv-cascade-classifier">',
        _tag("stageType", "BOOST") + _tag("featureType", "LBP" if stages.lbp else "HAAR"),
        _tag("width", window[0]) + _tag("height", window[1]),
        _tag("vocus", "\n".join(["", *_own_lines(own, settings), ""])),
        _tag("stageParams", _tag("maxWeakCount", stages.stage_sizes.max())),
        _tag("featureParams", _tag("maxCatCount", 256 * stages.lbp)),
        _tag("stageNum", len(stages)),
        _tag("stages", _items(_stage_items(stages))),
        _tag("features", _items(_feature_items(stages))),
        "</cascade>\n</opencv_storage>\n",
    ]
    return "\n".join(lines).encode()


def _tag(name: str, *values: Any) -> str:
    return f"<{name}>{' '.join(map(str, values))}</{name}>"


def _items(items: Iterable[str]) -> str:
    return "".join([f"\n<_>{item}</_>" for item in items])


def _own_lines(own: dict[str, Any], settings: ScanSettings) -> Iterable[str]:
    yield _tag("version", VERSION)
    yield _tag("feature_set", feature_set(own["edge_threshold"]))
    for name, value in ({name: own[name] for name in TEXTS + NUMBERS} | vars(settings)).items():
        if isinstance(value, str):  # percent signs stand for what OpenCV's parser refuses
            yield _tag(name, '"' + quote(value, safe=" ", errors="replace") + '"')
        elif value is not None:
            yield _tag(name, *np.atleast_1d(value).tolist())


def _stage_items(stages: Stages) -> Iterable[str]:
    trees = _tree_items(stages)
    for size, threshold in zip(stages.stage_sizes, stages.stage_thresholds.tolist(), strict=True):
        weak = _items(next(trees) for _ in range(size))
        yield _tag("maxWeakCount", size) + _tag("stageThreshold", threshold) + _tag("weakClassifiers", weak)


def _tree_items(stages: Stages) -> Iterator[str]:
    tests = (stages.subsets if stages.lbp else stages.thresholds[:, None]).tolist()
    children, values, start = stages.children.tolist(), stages.leaves.tolist(), 0
    for size in stages.tree_sizes.tolist():
        nodes: list[float] = []
        leaves: list[float] = []
        for node in range(start, start + size):
            for child, value in zip(children[node], values[node], strict=True):
                nodes.append(child or -len(leaves))
                leaves += [] if child else [value]
            nodes += [node, *tests[node]]
        yield _tag("internalNodes", *nodes) + _tag("leafValues", *leaves)
        start += size


def _feature_items(stages: Stages) -> Iterable[str]:
    for rects, weights, tilted in zip(
        stages.rects.tolist(), stages.weights.tolist(), stages.tilted.tolist(), strict=True
    ):
        if stages.lbp:
            yield _tag("rect", *rects[0])
        else:
            used = [
                f"<_>{x} {y} {width} {height} {weight}</_>"
                for (x, y, width, height), weight in zip(
                    rects, weights[: 3 if weights[2] else 2], strict=False
                )
            ]
            yield f"<rects>{' '.join(used)}</rects><tilted>{tilted:d}</tilted>"
