"""Hard negative mining: collects the background windows that the cascade so far takes for the object.

The work is split into visits, each a scan of one photo at some scales. A window that a stage rejects stays
rejected, so a visit whose false alarms were all collected is never repeated. Late stages thus share one pass
over the backgrounds, and it is known when those have run out. Early stages, which have false alarms
everywhere, scan small parts of many photos.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from vocus.cascade.model import Cascade
from vocus.cascade.training.boosting import Patches
from vocus.cascade.training.photos import TrainingPhoto
from vocus.cascade.training.predictor import accepts
from vocus.cascade.training.settings import HELD_BACK
from vocus.cascade.training.visits import (
    MOST_PHASES,
    FalseAlarms,
    Visit,
    false_alarms,
    has_background,
    phase_count,
)
from vocus.core.progress import Progress
from vocus.kernels.threads import parallel_map

FEWEST_NEGATIVES = 100  # fewer would be overfitted
_SOURCES = 96  # visits that a fresh set of negatives comes from, at least
_BATCH = 16  # visits made together; fixed, so that the thread count cannot change the result
_ENOUGH_PIXELS = 1e8  # fewer are stretched by mirroring and turning the photos
_PATIENCE = 2.5e7  # pixels that a stage scans before it settles for a fifth of its negatives
_SLACK = 0.6  # parts shrink until visits yield this share of what they may


class Negatives:
    """A supply of background patches that pass the cascade so far."""

    def __init__(self, photos: Sequence[TrainingPhoto], window: tuple[int, int], seed: int) -> None:
        self._photos = [photo for photo in photos if has_background(photo, window)]
        self._waiting = deque(_plan_visits(self._photos, np.random.default_rng([seed, 1])))
        self._patches = np.empty((0, window[1], window[0]), np.uint8)
        self._seed = seed
        self._area_per_hit = 0.0

    def draw(self, cascade: Cascade, count: int, rng: np.random.Generator, progress: Progress) -> Patches:
        """`count` patches to learn the next stage from and others to judge it, or as many as are found."""
        wanted = round(count * (1 + HELD_BACK))
        self._patches = self._patches[accepts(cascade, self._patches)]
        self._mine(cascade, wanted, progress)
        rows = np.sort(rng.permutation(len(self._patches))[:wanted])
        # Neighbors in the supply overlap in the photo, so they are held back in runs.
        runs = np.arange(len(rows)) * min(len(rows), 50) // max(len(rows), 1)
        held_back = (runs + len(cascade.stages)) % round(1 + 1 / HELD_BACK) == 0
        return Patches(self._patches[rows[~held_back]], self._patches[rows[held_back]])

    def _mine(self, cascade: Cascade, wanted: int, progress: Progress) -> None:
        """Fill the supply from many photos if they allow it, and else from whichever have false alarms."""
        # A visit that is made again may bring the same windows again.
        found, effort = dict.fromkeys(patch.tobytes() for patch in self._patches), 0.0
        fair_share = -(-wanted // max(min(_SOURCES, len(self._waiting)), 1))
        least = min(max(wanted // 5, FEWEST_NEGATIVES), wanted)
        for most in (fair_share, wanted):
            for left in range(len(self._waiting), 0, -_BATCH):
                if len(found) >= (wanted if effort < _PATIENCE else least):
                    break
                area = np.inf if most == wanted else _SLACK * most * self._area_per_hit
                results = self._make_visits(cascade, min(_BATCH, left), most, area)
                found |= dict.fromkeys(patch.tobytes() for result in results for patch in result.patches)
                gained = sum(len(result.patches) for result in results)
                scanned = sum(result.area for result in results)
                effort, self._area_per_hit = effort + scanned, scanned / max(gained, 1)
                progress("mining backgrounds", min(len(found), wanted), wanted)
        self._patches = np.frombuffer(b"".join(found), np.uint8).reshape(-1, *self._patches.shape[1:])

    def _make_visits(self, cascade: Cascade, count: int, most: int, area: float) -> list[FalseAlarms]:
        def make(visit: Visit) -> FalseAlarms:
            rng = np.random.default_rng([self._seed, 3, len(cascade.stages), most, *visit])
            return false_alarms(cascade, self._photos[visit.photo], visit, most, area, rng)

        visits = [self._waiting.popleft() for _ in range(count)]
        results = parallel_map(make, visits)
        self._waiting += (visit for visit, result in zip(visits, results, strict=True) if not result.complete)
        return results


def _plan_visits(photos: Sequence[TrainingPhoto], rng: np.random.Generator) -> list[Visit]:
    """In random order, but upright ones first: they are most like what the detector will meet."""
    pixels = sum(photo.shape[0] * photo.shape[1] for photo in photos)
    turns = int(np.clip(np.ceil(_ENOUGH_PIXELS / max(pixels, 1)), 1, 8))
    visits = np.indices((len(photos), turns, MOST_PHASES)).reshape(3, -1).T
    visits = rng.permutation(visits[visits[:, 2] < np.array([*map(phase_count, photos)])[visits[:, 0]]])
    return list(map(Visit._make, visits[np.argsort(visits[:, 1] > 1, kind="stable")].tolist()))
