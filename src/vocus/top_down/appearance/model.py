"""What the appearance method stores, and its search: proposals from a coarse template, then rescoring."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Annotated

import msgspec
import numpy as np

from vocus.core.regions import Regions
from vocus.core.scene import MODES, Scene
from vocus.core.stored import numbers_in
from vocus.core.suppression import outside_better
from vocus.errors import InputError
from vocus.kernels.arrays import Array, Boxes, Floats, Pixels
from vocus.top_down.appearance.channels import CHANNELS
from vocus.top_down.appearance.colors import BINS
from vocus.top_down.appearance.descriptor import DIRECTIONS, FEATURES, GRID, LENGTH, describe
from vocus.top_down.appearance.poses import CORRECTIONS, boxes_of, poses_of
from vocus.top_down.appearance.proposals import MOST_ASPECT, TURNS, Proposer, Window, longer_sides
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.rescoring import Rescorer
from vocus.top_down.appearance.sizes import Expectation, Sizes, first_octave
from vocus.top_down.appearance.strips import find_in_parts
from vocus.top_down.method import Method
from vocus.top_down.options import SearchOptions

_PROPOSALS = 128
_PLENTY = 256  # objects to choose from, where only a few of a crowd are wanted

_Stretch = Annotated[float, msgspec.Meta(ge=-1, le=1)]


class Templates(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One mode's numbers, as little-endian float32. Each row of a template ends in its bias."""

    mode: str
    colors: bytes  # (bins,)
    coarse: bytes  # (turns, rows × channels × columns + 1)
    fine: bytes  # (1 + corrections, features + 1)


class Appearance(Method, frozen=True, tag="appearance"):
    """A target's templates, its `sizes`, and its width over height.

    A target that rotates has `stretch` (p, q): at an angle t, its box's (w² − h²) / (w² + h²) is
    p cos 2t + q sin 2t, as for an ellipse. Its angles are reported from `first_angle`, at which the
    templates see the first example.
    """

    FEATURES = "gradients-and-colors-1"

    sizes: Sizes
    aspect: Annotated[float, msgspec.Meta(ge=1 / MOST_ASPECT, le=MOST_ASPECT)]
    stretch: tuple[_Stretch, _Stretch] | None
    mirror: bool
    promising: float  # a score that an object reaches and background rarely does
    templates: tuple[Templates, ...]
    first_angle: Annotated[float, msgspec.Meta(ge=-100, le=100)] = 0.0  # radians

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.modes or self.modes != tuple(mode for mode in MODES if mode in self.modes):
            raise InputError(f"the modes must be some of {', '.join(MODES)}, in that order")
        for stored in self.templates:
            for name, shape in self._shapes().items():
                numbers_in(name, getattr(stored, name), "<f4", shape)

    @property
    def modes(self) -> tuple[str, ...]:
        """The modes that the target was taught on."""
        return tuple(stored.mode for stored in self.templates)

    @property
    def mirrors(self) -> bool:
        """Whether the object's mirror image counts as the object."""
        return self.mirror

    @property
    def rotates(self) -> bool:
        """Whether the object is found at any angle."""
        return self.stretch is not None

    def find(self, scene: Scene, options: SearchOptions, labels: Sequence[str]) -> Regions:
        """Search the taught modes that the scene has."""
        modes = tuple(mode for mode in self.modes if mode in scene.planes)
        if not modes:
            raise InputError(
                f"the target was taught on {' and '.join(self.modes)}, but the scene has "
                f"{' and '.join(scene.planes)}. Search the modes that it was taught on."
            )

        def find(part: Scene, expected: Expectation) -> tuple[Floats, Floats]:
            pyramids = Pyramids.of(part, modes, first_octave(min(expected.least, *part.shape)))
            return self.objects(pyramids, expected, modes, options.count)

        poses, scores = find_in_parts(scene, self.sizes.expected(scene, self.aspect, options.size), find)
        boxes = boxes_of(poses[: np.count_nonzero(scores > 0)])  # 0 is what background scores on average
        kept = outside_better(boxes)
        angles = self.degrees(poses[kept, 4]) if self.rotates else None
        return Regions(boxes.take(kept, 0), None, scores[kept], labels[0], angle=angles)

    def degrees(self, angles: Array) -> Array:
        """The templates' angles as they are reported: from the first example's, within ±180."""
        return np.asarray((np.degrees(angles - self.first_angle) + 180) % 360 - 180)

    def stages(self, modes: tuple[str, ...]) -> tuple[Proposer, Rescorer]:
        """The two stages of a search of these modes."""
        return _stages(self, modes)

    def objects(
        self, pyramids: Pyramids, expected: Expectation, modes: tuple[str, ...], wanted: int
    ) -> tuple[Floats, Floats]:
        """The poses and scores of the likeliest objects, best first. `wanted` is how many will be used."""
        proposer, rescorer = self.stages(modes)
        count, least = _PROPOSALS, _PROPOSALS // 2  # fewer than `least` means that there are no more
        while True:  # in a crowd, look again with more proposals until few of them are objects
            proposals = proposer.propose(pyramids, expected, count)
            poses, scores = rescorer.objects(pyramids, expected, proposals)
            looked_at, found = len(proposals.poses), np.count_nonzero(scores > self.promising)
            if looked_at < least or 8 * found <= looked_at or found >= max(16 * wanted, _PLENTY):
                break
            count, least = 4 * count, 3 * looked_at
        if self.stretch is not None:
            stretch = self.stretch[0] * np.cos(2 * poses[:, 4]) + self.stretch[1] * np.sin(2 * poses[:, 4])
            poses[:, 2:4] *= np.sqrt(1 + stretch.clip(-0.95, 0.95)[:, None] * (1, -1))
        return poses, scores

    def reduction(self, shape: tuple[int, int]) -> int:
        """By what power of two an image of this shape may shrink before it is searched."""
        return self.sizes.reduction(shape)

    def size_range(self, shape: tuple[int, int]) -> tuple[float, float]:
        """The least and most longer side that a search of a large image of this shape covers."""
        return longer_sides(self.sizes, self.aspect, shape)

    def taught_sizes(self) -> list[tuple[Sizes, float]]:
        """Its sizes and its width over height."""
        return [(self.sizes, self.aspect)]

    def box_features(self, scene: Scene, boxes: Boxes) -> Array:
        """The descriptors that rescoring reads, of each mode."""
        modes = tuple(mode for mode in self.modes if mode in scene.planes)
        octaves, poses = Pyramids(scene, modes, 0).octaves, poses_of(boxes, square=self.rotates)
        pairs = zip(octaves, self.stages(modes)[1].typicality, strict=True)
        return np.hstack([describe(plane, poses, colors) for plane, colors in pairs])

    def edge_weights(self, mode: str | None = None) -> Floats:
        """(8, 8, 12): per cell, how much a gradient at 0°, 30°, ... clockwise speaks for the target."""
        weights = _stages(self, (mode or self.modes[0],))[1].weights[0, 0]
        return np.array(weights.reshape(GRID, GRID, FEATURES)[..., :DIRECTIONS])

    def pictures(self) -> dict[str, Pixels]:
        """The edges that it looks for in each mode."""
        from vocus.draw.templates import draw_template  # loads Pillow's drawing

        return {
            f"edges in {mode}": draw_template(self.edge_weights(mode), self.aspect) for mode in self.modes
        }

    def describe(self) -> list[tuple[str, str]]:
        """Rows for a target's table."""
        return [
            ("modes", ", ".join(self.modes)),
            *self.sizes.describe(),
            ("width over height", f"{self.aspect:.2f}" if self.stretch is None else "follows the angle"),
            ("rotates", "no" if self.stretch is None else "yes"),
            ("mirror images count", "yes" if self.mirror else "no"),
        ]

    def _shapes(self) -> dict[str, tuple[int, ...]]:
        window = Window.around(self.aspect)
        return {
            "colors": (BINS,),
            "coarse": (1 if self.stretch is None else TURNS, window.rows * CHANNELS * window.columns + 1),
            "fine": (1 + CORRECTIONS, LENGTH + 1),
        }


def packed(values: Array) -> bytes:
    """Numbers as `Templates` holds them."""
    return values.astype("<f4").tobytes()


def proposer_from(window: Window, colors: Floats, coarse: Floats) -> Proposer:
    """The first stage, from the arrays of `Templates` stacked by mode."""
    templates = coarse[..., :-1].reshape(*coarse.shape[:2], window.rows, CHANNELS, window.columns)
    return Proposer(window, colors, np.ascontiguousarray(templates), coarse[..., -1].sum(0))


@lru_cache(maxsize=64)
def _stages(method: Appearance, modes: tuple[str, ...]) -> tuple[Proposer, Rescorer]:
    chosen = [stored for stored in method.templates if stored.mode in modes]
    colors, coarse, fine = (
        np.array(
            [np.frombuffer(getattr(stored, name), "<f4").reshape(shape) for stored in chosen], np.float32
        )
        for name, shape in method._shapes().items()
    )
    weights, biases = np.ascontiguousarray(fine[..., :-1]), fine[..., -1].sum(0)
    rescorer = Rescorer(colors, weights, biases, rotates=method.rotates)
    return proposer_from(Window.around(method.aspect), colors, coarse), rescorer
