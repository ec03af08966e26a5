"""The appearance method, as `learn` and the choice of training images use it."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from vocus.core.examples import Example
from vocus.kernels.arrays import Array
from vocus.top_down.appearance.learning.coarse import learn_coarse
from vocus.top_down.appearance.learning.fine import learn_corrections, learn_score
from vocus.top_down.appearance.learning.loading import LoadedExamples
from vocus.top_down.appearance.learning.statistics import gather_statistics
from vocus.top_down.appearance.learning.threshold import advice, background_score, threshold
from vocus.top_down.appearance.learning.training_set import TrainingSet
from vocus.top_down.appearance.model import Appearance, Templates, packed, proposer_from
from vocus.top_down.training import Learned, LearnOptions


class AppearanceLearner:
    """Examples whose pyramids and channels are kept between runs on subsets of them."""

    def __init__(self, examples: Sequence[Example], options: LearnOptions, for_network: bool = False) -> None:
        self._photos, self._options = LoadedExamples(examples, for_network=for_network), options

    def learn(self, chosen: Sequence[int]) -> Learned:
        """What these examples teach, and a suggested `min_score`."""
        training = TrainingSet(self._photos, chosen, self._options)
        known = gather_statistics(training)
        coarse = learn_coarse(training, known)
        score, left_out = learn_score(training, known, proposer_from(known.window, known.colors, coarse))
        fine = np.concatenate([score, learn_corrections(training, known)], 1)
        modes = zip(self._photos.modes, known.colors, coarse, fine, strict=True)
        templates = tuple(Templates(mode, *map(packed, arrays)) for mode, *arrays in modes)
        shape = (known.sizes, known.aspect, known.stretch, training.mirror)
        method = Appearance(*shape, left_out, templates, features=Appearance.FEATURES)
        background = background_score(training, known, method)
        min_score = threshold(left_out, background, is_scan="color" not in method.modes)
        first_angle = self._first_angle(method) if training.rotate else 0.0
        return Learned(
            replace(method, promising=round(0.9 * min_score, 2), first_angle=first_angle),
            min_score,
            advice=advice(len(training.objects), left_out, background),
            margin=left_out - background,
        )

    def peaks(self, method: Appearance, index: int, foci: int) -> Array:
        """The (n, 2) peaks that `method` finds in an example."""
        pyramids = self._photos[index].pyramids
        poses, _ = method.objects(
            pyramids, method.sizes.expected(pyramids, method.aspect, None), method.modes, foci
        )
        return poses[:foci, :2]

    def _first_angle(self, method: Appearance) -> float:
        """The angle at which a search sees the first box of the examples."""
        photo = self._photos[next(i for i, example in enumerate(self._photos.examples) if len(example.boxes))]
        return round(float(method.stages(method.modes)[1].angles(photo.pyramids, photo.boxes[:1])[0]), 4)
