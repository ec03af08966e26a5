"""A few frames of a track, spread evenly over however long it runs, to learn a target from."""

from vocus.core.examples import Example
from vocus.core.regions import Regions
from vocus.core.scene import Scene
from vocus.tracking.windows import copied

_MOST = 12


class Keyframes:
    """Keeps every nth frame that it is offered. When it is full, every second one goes and n doubles."""

    def __init__(self, scene: Scene, first: Regions) -> None:
        self.examples = [Example(copied(scene), first)]
        self._offered, self._every = 0, 8

    def offer(self, scene: Scene, tracks: Regions) -> None:
        """A frame that shows the object well."""
        self._offered += 1
        if self._offered % self._every == 0:
            self.examples.append(Example(copied(scene), tracks))
        if len(self.examples) > _MOST:
            self.examples, self._every = self.examples[::2], 2 * self._every
