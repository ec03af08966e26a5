"""The appearance method, as `learn` and the choice of training images use it."""

from collections.abc import Sequence

from vocus.arrays import Array
from vocus.examples import Example
from vocus.progress import Progress, silent
from vocus.target.appearance.model import Appearance
from vocus.target.appearance.photos import Photos
from vocus.target.appearance.training import Training


class AppearanceLessons:
    """Examples whose pyramids and channels are kept between runs on subsets of them."""

    def __init__(
        self,
        examples: Sequence[Example],
        *,
        select: bool,
        seed: int,
        rotate: bool,
        mirror: bool,
        progress: Progress,
    ) -> None:
        self._photos, self._seed, self._rotate, self._mirror = Photos(examples), seed, rotate, mirror
        self._progress = silent if select else progress  # the choice reports its own steps

    def learn(self, chosen: Sequence[int]) -> tuple[Appearance, float]:
        """What these examples teach, and a suggested `min_score`."""
        return Training(
            self._photos,
            chosen,
            rotate=self._rotate,
            mirror=self._mirror,
            seed=self._seed,
            progress=self._progress,
        ).run()

    def peaks(self, method: Appearance, index: int, foci: int) -> Array:
        """The (n, 2) peaks that `method` finds in an example."""
        view = self._photos[index].view
        boxes, _ = method.find(view, method.sizes.expected(view, method.aspect, None), method.modes)
        return (boxes[:foci, :2] + boxes[:foci, 2:]) / 2
