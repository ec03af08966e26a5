"""Learning from examples in which only some of the objects have a box.

The rest of such an image is the best background there is, but it hides further objects. So a rough first
target, which takes none of it for background, points out all that looks like the object. Those places are
ignored, and only the rest is background.
"""

from collections.abc import Callable, Sequence

import numpy as np

from vocus.core.examples import Example, as_complete
from vocus.core.metrics import overlap_any
from vocus.core.scene import as_scene
from vocus.kernels.threads import parallel_map
from vocus.top_down.options import SearchOptions
from vocus.top_down.score_map import best_regions
from vocus.top_down.training import Learned

_SUSPECT = 0.4  # the share of the first target's threshold from which a place may be an object
_MOST_SUSPECTS = 5000  # in one image
_UNSCORED_SUSPECTS = 10  # for a method that has no threshold


def learn_partly_boxed(
    examples: Sequence[Example], labels: Sequence[str], learn: Callable[[Sequence[Example], bool], Learned]
) -> Learned:
    """Call `learn` with examples whose background is certain, and with whether a draft will do."""
    cautious = list(map(as_complete, examples))
    if not any(one.partial and len(one.boxes) for one in examples):
        return learn(cautious, False)
    draft = learn(cautious, True)
    options = SearchOptions(foci=_UNSCORED_SUSPECTS)
    if draft.min_score is not None:
        options = SearchOptions(foci=_MOST_SUSPECTS, min_score=_SUSPECT * draft.min_score)

    def without_suspects(example: Example) -> Example:
        if not (example.partial and len(example.boxes)):
            return as_complete(example)
        scene = as_scene(example.image).with_options()
        found = best_regions(scene, draft.method.find(scene, options, labels), options).xyxy
        suspects = found[~overlap_any(found, np.vstack([example.boxes, example.rejected]))]
        return example.replace(ignore=np.vstack([example.ignore, suspects]))

    return learn(parallel_map(without_suspects, examples), False)
