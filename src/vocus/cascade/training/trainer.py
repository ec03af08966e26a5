"""The training loop: for each stage it draws positives, mines hard negatives, boosts and reports."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vocus.cascade.model import Cascade
from vocus.cascade.stages import Stages
from vocus.cascade.training.boosting import Patches, boost
from vocus.cascade.training.feature_space import FeatureSpace
from vocus.cascade.training.mining import FEWEST_NEGATIVES, Negatives
from vocus.cascade.training.photos import TrainingPhoto
from vocus.cascade.training.positives import Positives
from vocus.cascade.training.predictor import accepts
from vocus.cascade.training.settings import MOST_STAGES, RARE, TrainingSettings
from vocus.core.progress import Progress
from vocus.errors import InputError

_CANDIDATES = 16  # features built for a stage, as a multiple of those tried at a node
_USELESS = 0.95  # a stage that passes more of the backgrounds only costs time and objects


@dataclass(frozen=True)
class StageReport:
    """The cascade up to a new stage, and that stage's rates on samples that its trees did not see.

    `hit_rate` is the share of held-back objects that pass it, and `false_alarm` that of held-back
    backgrounds. `positives` and `negatives` count the samples that it learned from. `resumed` marks
    a stage that the unfinished cascade already had.
    """

    cascade: Cascade
    trees: int
    hit_rate: float
    false_alarm: float
    positives: int
    negatives: int
    resumed: bool


class _StageSamples(NamedTuple):
    objects: Patches
    backgrounds: Patches
    rng: np.random.Generator


class Trainer:
    """Adds stages to a cascade that has none. `ending` says why it stopped early, if it did."""

    def __init__(
        self,
        blank: Cascade,
        objects: Positives,
        photos: Sequence[TrainingPhoto],
        counts: tuple[int, int],
        settings: TrainingSettings,
        progress: Progress,
    ) -> None:
        self.cascade, self.ending = blank, ""
        self._objects, self._backgrounds = objects, Negatives(photos, blank.window, settings.seed)
        self._counts, self._settings, self._progress = counts, settings, progress
        self._space = FeatureSpace(blank.window, bool(settings.tilted))

    def run(self, unfinished: Sequence[Cascade], note: Callable[[str], object]) -> Iterator[StageReport]:
        """Report stage after stage. Those of a matching `unfinished` cascade are not learned again.

        Their samples are still drawn, so a resumed run ends exactly as an unbroken one.
        """
        known, passing = Stages(), 1.0
        for index in range(self._settings.stages or MOST_STAGES):
            samples = self._draw(index)
            if shortage := self._shortage(samples):
                return self._end(shortage)
            stage = _stage_at(known, index) if index < len(known) else self._learn(samples)
            if index == 0 and unfinished:
                known = _same_run(unfinished, stage, note)
            report = self._judge(stage, samples, resumed=index < len(known))
            if report.false_alarm > _USELESS:
                return self._end(
                    f"{report.trees} trees could not tell the remaining backgrounds from the objects. "
                    "Check for objects without a box, add examples or lower the hit rate."
                )
            self.cascade = report.cascade
            yield report
            passing *= max(report.false_alarm, 1 / len(samples.backgrounds.held_back))
            if self._settings.stages is None and passing <= RARE:
                return

    def _draw(self, index: int) -> _StageSamples:
        rng = np.random.default_rng([self._settings.seed, 2, index])
        objects = self._objects.draw(self.cascade, self._counts[0], rng)
        return _StageSamples(
            objects, self._backgrounds.draw(self.cascade, self._counts[1], rng, self._tell), rng
        )

    def _shortage(self, samples: _StageSamples) -> str:
        left = sum(map(len, samples.backgrounds))
        if left < min(FEWEST_NEGATIVES, self._counts[1]):
            return (
                f"the backgrounds ran out: {left} of their windows are still taken for the object. "
                "For fewer false detections, add images without the object as backgrounds."
            )
        if not all(map(len, samples.objects)):
            return (
                "too few objects pass the stages and the contrast floor. Add examples or raise the hit rate."
            )
        return ""

    def _learn(self, samples: _StageSamples) -> Stages:
        objects, backgrounds, rng = samples
        features = self._space.draw(_CANDIDATES * self._settings.features, rng)
        return boost(objects, backgrounds, self.cascade, features, self._settings, rng, self._tell)

    def _judge(self, stage: Stages, samples: _StageSamples, *, resumed: bool) -> StageReport:
        alone = replace(self.cascade, stages=stage)
        return StageReport(
            cascade=replace(self.cascade, stages=Stages.concatenate([self.cascade.stages, stage])),
            trees=len(stage.tree_sizes),
            hit_rate=float(accepts(alone, samples.objects.held_back).mean()),
            false_alarm=float(accepts(alone, samples.backgrounds.held_back).mean()),
            positives=len(samples.objects.training),
            negatives=len(samples.backgrounds.training),
            resumed=resumed,
        )

    def _end(self, cause: str) -> None:
        if not len(self.cascade.stages):
            raise InputError(f"no stage could be trained, as {cause}")
        self.ending = f"Training ended after stage {len(self.cascade.stages)}, as {cause}"

    def _tell(self, what: str, done: int, total: int) -> None:
        self._progress(f"stage {len(self.cascade.stages) + 1}: {what}", done, total)


def _same_run(unfinished: Sequence[Cascade], first_stage: Stages, note: Callable[[str], object]) -> Stages:
    """The first stage depends on the inputs and the options, so it tells whose run a cascade is."""
    for cascade in unfinished:
        if cascade.stages.first(1) == first_stage:
            note(f"Resuming after stage {len(cascade.stages)}.")
            return cascade.stages
    note("The unfinished cascade came from other inputs or options, so training starts afresh.")
    return Stages()


def _stage_at(stages: Stages, index: int) -> Stages:
    through, before = vars(stages.first(index + 1)), vars(stages.first(index))
    return Stages(**{name: rows[len(before[name]) :] for name, rows in through.items()})
