"""Label Studio's JSON and JSON-MIN exports: a list of tasks, with shapes in percent of the image's sides."""

import math
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from vocus.labels.parsing import first_keys, is_set, name_of, number, stated_size
from vocus.labels.records import Annotation, Corners, LabelSet, Mark, is_picture, listed
from vocus.labels.shapes import bounds, corner_and_size, ellipse_bounds, turned_bounds

_SHAPES_WITHOUT_BOX = {"rle": "brush mask", "sequence": "video track", "vertices": "vector"}


def matches(content: Any) -> bool:
    """Whether parsed JSON is Label Studio's."""
    keys = first_keys(content)
    return {"data", "annotations"} <= keys or {"data", "completions"} <= keys or "annotation_id" in keys


def read(path: Path, tasks: list[dict[str, Any]]) -> LabelSet:
    """Read the last annotation of each task. A task without one may show the object, and is left out."""
    annotations, unlabelled = {}, []
    for place, task in enumerate(tasks):
        name, shapes = _image(task.get("data", task)), _shapes(task)
        if shapes is None:
            unlabelled.append(name)
            continue
        marks = [Mark(_label(shape), box) for shape in shapes if (box := _box(shape))]
        unread = (kind for key, kind in _SHAPES_WITHOUT_BOX.items() if any(key in one for one in shapes))
        annotation = Annotation(path, (name,), marks, relative=True, unread=next(unread, ""))
        annotations[name_of(task.get("id", place)), name] = annotation
    note = f"{path}: tasks that nobody labelled are left out ({len(unlabelled)}): {listed(unlabelled)}."
    return LabelSet(list(annotations.values()), notes=[note] if unlabelled else [])


def _image(data: dict[str, Any]) -> str:
    """A project names its fields freely. Local storage gives paths as /data/local-files/?d=PATH."""
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    names = {key: unquote(text.partition("/?d=")[2]) or text for key, text in texts.items()}
    pictures = (name for name in names.values() if is_picture(name.partition("?")[0]))
    if name := names.get("image") or next(pictures, None):
        return name
    raise ValueError("a task names no image; vocus reads only Label Studio's projects of images")


def _shapes(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The task's shapes as JSON-MIN has them, each with its class and the image's size."""
    if "data" not in task:
        lists = (value for value in task.values() if "original_width" in first_keys(value))
        return list(chain.from_iterable(lists)) if task.get("annotation_id") else None
    given = task.get("annotations") or task.get("completions") or []
    if not (done := [one for one in given if not is_set(one.get("was_cancelled"))]):
        return None
    shapes: dict[str, dict[str, Any]] = {}  # a shape and its class may be two results with one id
    for place, result in enumerate(done[-1]["result"]):
        shapes.setdefault(name_of(result.get("id", place)), {}).update(result | result.get("value", {}))
    return list(shapes.values())


def _label(shape: dict[str, Any]) -> str:
    names: list[Any] = next((value for key, value in shape.items() if key.endswith("labels") and value), [])
    return "/".join(map(name_of, names))


def _box(shape: dict[str, Any]) -> Corners | None:
    """The box in fractions of the image. Shapes turn in pixels, so the image's proportions matter."""
    turn, size = shape.get("rotation"), stated_size(shape.get("original_width"), shape.get("original_height"))
    if size is None and number(turn or 0):
        raise KeyError("original_width")
    width, height = size or (1, 1)

    def pixels(x: Any, y: Any) -> tuple[float, float]:
        return number(x) * width / 100, number(y) * height / 100

    if "points" in shape:
        box = bounds(chain.from_iterable(pixels(*point) for point in shape["points"]))
    elif "x" not in shape:
        return None
    elif "radiusx" in shape:
        center, radii = pixels(shape["x"], shape["y"]), pixels(shape["radiusx"], shape["radiusy"])
        box = ellipse_bounds(*center, *radii, math.radians(number(turn or 0)))
    else:  # a rectangle, which turns about its top left corner, or a key point
        corner = pixels(shape["x"], shape["y"])
        sides = pixels(shape["width"], shape["height"]) if "height" in shape else (0, 0)
        box = turned_bounds(corner_and_size(*corner, *sides), turn, corner)
    return box[0] / width, box[1] / height, box[2] / width, box[3] / height
