"""Cascades from XML in OpenCV's current format or its old one."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from vocus.cascade.settings import ScanSettings
from vocus.cascade.stages import Stages
from vocus.errors import InputError
from vocus.kernels.arrays import Array

MAX_BYTES = 16 << 20
MAX_TAGS = 1_000_000
VERSION = 2  # of the <vocus> element, which OpenCV ignores

TEXTS = ("label", "mode")
NUMBERS = ("min_contrast", "edge_threshold")

# OpenCV's parser takes comments that XML forbids, and published cascades have them: rules of dashes, Latin-1.
_COMMENT = re.compile(rb"<!--.*?(?:-->|\Z)", re.DOTALL)


def read_xml(data: bytes | str) -> dict[str, Any]:
    """The arguments of `Cascade` that the XML holds."""
    root = _parse(data)
    if root.tag != "opencv_storage" or not len(root):
        raise InputError(
            f"it begins with <{root.tag[:40]}>, where OpenCV has a cascade inside <opencv_storage>."
        )
    top = root[0]
    if not len(_child(top, "stages")):
        raise InputError("it has no stages.")
    if top.find("size") is not None and top.find("stageType") is None:
        return {"window": _whole(_table([_child(top, "size")], 2))[0].tolist(), "stages": _old_stages(top)}
    window = _whole(_table([_child(top, "width"), _child(top, "height")], 1))[:, 0].tolist()
    return {"window": window, "stages": _stages(top)} | _own_fields(top.find("vocus"))


def feature_set(edge_threshold: float | None) -> str:
    """The name under which a file records how its features are computed, which its thresholds depend on.

    A change to `vocus.imaging.gray` or to the features' values needs a new name.
    """
    return "opencv-gray-1" if edge_threshold is None else "sobel-edges-1"


def _parse(data: bytes | str) -> Element:
    def refuse_doctype(*_: Any) -> None:
        raise InputError("it has a DOCTYPE, as web pages do and cascades never do.")

    data = data.encode(errors="replace") if isinstance(data, str) else data
    if len(data) > MAX_BYTES or data.count(b"<") > MAX_TAGS:
        raise InputError(f"it is past the limit of {MAX_BYTES >> 20} MB or {MAX_TAGS:,} tags.")
    parser, builder = expat.ParserCreate(), TreeBuilder()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = refuse_doctype
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(_COMMENT.sub(b" ", data).lstrip(), True)
    except InputError:
        raise
    except (expat.ExpatError, LookupError, ValueError) as error:  # the last two: an unknown encoding
        raise InputError(f"its XML is damaged ({error}).") from error
    return builder.close()


def _child(parent: Element, tag: str) -> Element:
    child = parent.find(tag)
    if child is None:
        raise InputError(f"<{tag}> is missing.")
    return child


def _text(element: Element) -> str:
    return (element.text or "").strip().strip('"')


def _numbers(elements: list[Element]) -> tuple[Array, Array]:
    """All the elements' numbers in one array, and how many each holds."""
    words = [_text(element).split() for element in elements]
    try:
        values = np.array([word for some in words for word in some], np.float64)
    except ValueError as error:
        raise InputError(f"<{elements[0].tag}> must hold numbers ({str(error)[:80]}).") from error
    return values, np.array([len(some) for some in words], np.int64)


def _table(elements: list[Element], columns: int) -> Array:
    values, counts = _numbers(elements)
    if (counts != columns).any():
        raise InputError(f"<{elements[0].tag}> must hold {columns} number{'s' * (columns > 1)}.")
    return values.reshape(-1, columns)


def _column(parents: Iterable[Element], tag: str) -> Array:
    return _table([_child(parent, tag) for parent in parents], 1)[:, 0]


def _whole(values: Array) -> Array:
    if not (np.abs(values) < 2**31).all() or (values != np.rint(values)).any():
        raise InputError("a size, count or index is not a whole number.")
    return values.astype(np.int64)


def _stages(top: Element) -> Stages:
    kind, boost = _text(_child(top, "featureType")), _text(_child(top, "stageType"))
    if boost != "BOOST" or kind not in ("HAAR", "LBP"):
        raise InputError(
            f"only BOOST stages of HAAR or LBP features can be run, not {boost[:20]} of {kind[:20]}."
        )
    stages = list(_child(top, "stages"))
    per_stage = [_child(stage, "weakClassifiers") for stage in stages]
    trees, columns = [tree for some in per_stage for tree in some], 11 if kind == "LBP" else 4
    nodes, counts = _numbers([_child(tree, "internalNodes") for tree in trees])
    leaves, leaf_counts = _numbers([_child(tree, "leafValues") for tree in trees])
    sizes = counts // columns
    if (counts % columns).any() or (leaf_counts != sizes + 1).any():
        raise InputError(f"a tree needs {columns} numbers for each node, and one leaf more than nodes.")
    nodes = nodes.reshape(-1, columns)
    features = (_lbp_features if kind == "LBP" else _haar_features)(list(_child(top, "features")))
    used = _whole(nodes[:, 2])
    if (used < 0).any() or (used >= len(features["rects"])).any():
        raise InputError("a node names a feature that does not exist.")
    return Stages(
        **{name: values[used] for name, values in features.items()},
        **_branches(_whole(nodes[:, :2]), leaves, sizes),
        **(
            {"subsets": nodes[:, 3:], "thresholds": np.zeros(len(nodes))}
            if kind == "LBP"
            else {"thresholds": nodes[:, 3]}
        ),
        tree_sizes=sizes,
        stage_sizes=np.array([len(some) for some in per_stage]),
        stage_thresholds=_column(stages, "stageThreshold"),
    )


def _branches(children: Array, leaves: Array, sizes: Array) -> dict[str, Array]:
    """Look up the leaves that children of 0 and below stand for."""
    if (sizes == 1).all():
        children = np.broadcast_to([0, -1], children.shape)  # OpenCV does not read them
    if (-children > np.repeat(sizes, sizes)[:, None]).any():
        raise InputError("a node names a leaf that does not exist.")
    first_leaf = np.repeat(np.cumsum(sizes + 1) - sizes - 1, sizes)[:, None]
    values = np.where(children > 0, 0, leaves[first_leaf - np.minimum(children, 0)])
    return {"children": np.maximum(children, 0), "leaves": values}


def _haar_features(features: list[Element]) -> dict[str, Array]:
    lists = [_child(feature, "rects") for feature in features]
    counts = np.array([len(some) for some in lists], np.int64)
    if (counts < 1).any() or (counts > 3).any():
        raise InputError("a Haar feature must have 1 to 3 rectangles.")
    rects = np.zeros((len(features), 3, 5))
    rects[np.arange(3) < counts[:, None]] = _table([rect for some in lists for rect in some], 5)
    flags = [feature.find("tilted") for feature in features]
    tilted = np.zeros(len(features), np.bool_)
    tilted[[flag is not None for flag in flags]] = (
        _table([flag for flag in flags if flag is not None], 1)[:, 0] != 0
    )
    return {"rects": rects[..., :4], "weights": rects[..., 4], "tilted": tilted}


def _lbp_features(features: list[Element]) -> dict[str, Array]:
    rects = np.zeros((len(features), 3, 4))
    rects[:, 0] = _table([_child(feature, "rect") for feature in features], 4)
    return {"rects": rects, "weights": np.zeros((len(features), 3)), "tilted": np.zeros(len(features))}


def _old_stages(top: Element) -> Stages:
    stages = list(_child(top, "stages"))
    per_stage = [_child(stage, "trees") for stage in stages]
    trees = [tree for some in per_stage for tree in some]
    nodes = [node for tree in trees for node in tree]
    leaves = [node.find(tag) for node in nodes for tag in ("left_val", "right_val")]
    others = [(node, tag) for node in nodes for tag in ("left_node", "right_node")]
    is_leaf = np.array([leaf is not None for leaf in leaves], np.bool_).reshape(-1, 2)
    ends = [_child(*other) if leaf is None else leaf for leaf, other in zip(leaves, others, strict=True)]
    values = _table(ends, 1).reshape(-1, 2)
    if (values[~is_leaf] == 0).any():
        raise InputError("a node's child is the root of its tree.")
    return Stages(
        **_haar_features([_child(node, "feature") for node in nodes]),
        thresholds=_column(nodes, "threshold"),
        children=np.where(is_leaf, 0, values),
        leaves=np.where(is_leaf, values, 0),
        tree_sizes=np.array([len(tree) for tree in trees]),
        stage_sizes=np.array([len(some) for some in per_stage]),
        stage_thresholds=_column(stages, "stage_threshold"),
    )


def _own_fields(own: Element | None) -> dict[str, Any]:
    if own is None:
        return {}
    if (version := _column([own], "version")[0]) not in range(1, VERSION + 1):
        raise InputError(
            f"it has version {version:g}, from a newer vocus than this one, which reads up to {VERSION}."
        )
    fields: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    for element in own:
        if element.tag in TEXTS:
            fields[element.tag] = unquote(_text(element))
        elif element.tag in NUMBERS:
            fields[element.tag] = _table([element], 1).item()
        elif element.tag == "scale_factor":
            settings[element.tag] = _table([element], 1).item()
        elif element.tag in ("min_neighbors", "stages"):
            settings[element.tag] = _whole(_table([element], 1)).item()
        elif element.tag in ("min_size", "max_size"):
            settings[element.tag] = _table([element], 2)[0].tolist()
    computed = feature_set(fields.get("edge_threshold"))
    implied = "sobel-edges-1" if "edge_threshold" in fields else "opencv-gray-1"  # version 1 had no name
    stored = implied if version == 1 else _text(_child(own, "feature_set"))
    if stored != computed:
        raise InputError(
            f"it was trained on the features {stored[:40]!r}, and this vocus computes {computed!r}."
        )
    return fields | {"settings": ScanSettings(**settings)}
