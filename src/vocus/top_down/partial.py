"""Learning from examples in which only some of the objects have a box, by self-training.

The rest of such an image is the best background there is, but it hides further objects. So a first target
takes none of it for background. Each target then searches these images for the next one: what it is sure
of becomes an example, what it suspects is ignored, and only the rest is background.
"""

from collections.abc import Callable, Sequence

import numpy as np

from vocus.core.examples import Example, as_complete
from vocus.core.metrics import overlap_any
from vocus.core.regions import Regions
from vocus.core.scene import as_scene
from vocus.kernels.threads import parallel_map
from vocus.top_down.options import SearchOptions
from vocus.top_down.score_map import best_regions
from vocus.top_down.training import Learned

# For each round, the shares of the threshold from which a place is suspected, and from which it is sure.
_ROUNDS = ((0.7, np.inf), (0.6, 1.1))

_MOST_SUSPECTS = 5000  # in one image
_UNSCORED_SUSPECTS = 10  # for a method that has no threshold


def learn_partly_boxed(
    examples: Sequence[Example], labels: Sequence[str], learn: Callable[[Sequence[Example], bool], Learned]
) -> Learned:
    """Call `learn` with complete examples, and with whether a draft will do: once, or for each round."""
    complete = list(map(as_complete, examples))
    for shares in _ROUNDS if any(one.partial and len(one.boxes) for one in examples) else ():
        complete = _completed(examples, learn(complete, True), labels, *shares)
    return learn(complete, False)


def _completed(
    examples: Sequence[Example], learned: Learned, labels: Sequence[str], suspect: float, sure: float
) -> list[Example]:
    threshold = learned.min_score
    options = SearchOptions(foci=_UNSCORED_SUSPECTS)
    if threshold is not None:
        options = SearchOptions(foci=_MOST_SUSPECTS, min_score=suspect * threshold)

    def complete(example: Example) -> Example:
        if not (example.partial and len(example.boxes)):
            return as_complete(example)
        scene = as_scene(example.image).with_options()
        found = best_regions(scene, learned.method.find(scene, options, labels), options)
        found = found[~overlap_any(found.xyxy, np.vstack([example.boxes, example.rejected, example.ignore]))]
        added = found.score >= sure * (threshold or np.inf)
        boxes = Regions.concatenate([example.regions, found[added].replace(angle=None)])
        return example.replace(boxes=boxes, ignore=np.vstack([example.ignore, found.xyxy[~added]]))

    return parallel_map(complete, examples)
