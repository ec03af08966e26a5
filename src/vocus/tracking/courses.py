"""Second thoughts about ids, as in multiple hypothesis tracking with one alternative for each track.

One frame cannot tell which of two equal objects came out of a crowd or from behind a post, but the next few
show where each is heading. So a track that becomes unclear leaves a course: a copy of itself that coasts on.
Until the track is clear again, its id goes to whichever track fits that course best.
"""

import numpy as np

from vocus.kernels.arrays import Array, Mask
from vocus.tracking.assignment import best_pairs
from vocus.tracking.clock import Clock
from vocus.tracking.tracks import FIRST_SPEED, TRACK, at_border, sizes_of, unlikeness

# In sizes of the object, and frames.
_SETTLED = 6  # after which a track's heading is known
_STALE = 60  # after which a course says nothing
_STEADY = 0.01  # a course's agility is pulled toward this, since it stands for an object that went on
_PLACE_ERROR, _SPEED_ERROR, _USUAL_SPEED = 0.1, 0.02, 0.15
_MOST_DOUBT = 0.04  # of a settled track about its speed
_HALF_OUT = 0.7  # the share of a side that still shows

_WORTH, _OWN_WORTH = 1.0, 2.0  # what a pair gains before its costs, and what more if the id stays
_LEAST_GAIN = 1.0  # of a track that keeps its id
_FIT = 3.0  # the gain from which a track has kept to its course


class Courses:
    """The `records` of the courses. Each has the id of the track that holds it for now."""

    def __init__(self) -> None:
        self.records = np.zeros(0, TRACK)

    def keep(self, predicted: Array, tracks: Array, shape: tuple[int, int]) -> None:
        """End the courses that are settled, and begin those of the tracks that have just become unclear.

        `predicted` are the `tracks` as they were before this frame was seen.
        """
        courses, begun = self.records, (tracks["calm"] == 0) & (tracks["id"] > 0)
        if len(courses):
            rows, columns = np.nonzero(tracks["id"][:, None] == courses["id"])
            seen, begun[rows] = tracks["missed"][rows] == 0, False
            halved = tracks["framed"][rows] < _HALF_OUT * courses["sides"][columns]
            ending = at_border(tracks["center"][rows], tracks["sides"][rows], shape)
            outside = at_border(courses["center"][columns], courses["sides"][columns], shape)
            courses["has_left"][columns] |= (halved & ending & outside).any(1)
            # A track that turned may be a stranger's, unless no other can come back along its course.
            done = np.where(outside.any(1), tracks["calm"][rows], courses["calm"][columns]) >= _SETTLED
            done |= seen & (courses["missed"][columns] > _STALE)
            if done.any() or len(columns) < len(courses):
                self.records = courses[columns[~done]]
        if begun.any():
            new = predicted[begun & (tracks["hits"] > np.where(tracks["missed"], _SETTLED / 2, _SETTLED))]
            new["agility"], new["calm"], new["has_left"] = np.sqrt(_STEADY * new["agility"]), 0, False
            self.records = np.concatenate([self.records, new], dtype=TRACK)

    def reviewed(self, tracks: Array, clock: Clock) -> tuple[Array, Array]:
        """The tracks with the ids that fit best, and the row that each had before, or -1.

        One that loses its id gets 0. A course that loses its holder goes on as a hidden track.
        """
        courses, unchanged = self.records, (tracks, np.arange(len(tracks)))
        holds = tracks["id"][:, None] == courses["id"]
        doubtful = (tracks["missed"] == 0) & (holds.any(1) | (tracks["hits"] <= _SETTLED))
        if not (len(courses) and doubtful.any()):
            return unchanged
        rows, columns = np.nonzero(doubtful[:, None] & (holds | _within_reach(tracks, courses)))
        gains, own = _WORTH - _costs(tracks, rows, courses, columns, clock), holds[rows, columns]
        courses["calm"][columns[own]] = np.where(gains[own] > _FIT, tracks["calm"][rows[own]], 0)
        gains += _OWN_WORTH * own
        # An object may turn while it is hidden, so only a better fit takes its id, unless it has left.
        stays = own & ~courses["has_left"][columns]
        gains[stays] = np.maximum(gains[stays], _LEAST_GAIN)
        chosen = best_pairs(rows, columns, gains)
        ids = np.where(doubtful & holds.any(1), 0, tracks["id"])
        ids[rows[chosen]] = courses["id"][columns[chosen]]
        if (ids == tracks["id"]).all():
            return unchanged
        taken = np.isin(np.arange(len(courses)), columns[chosen])
        kept = np.flatnonzero(doubtful | ~holds[:, taken].any(1))
        freed = courses[~taken & holds[doubtful].any(0)]
        tracks["calm"][ids != tracks["id"]], tracks["id"] = 0, ids
        tracks["strength"][ids > 0] = np.maximum(tracks["strength"][ids > 0], 0)  # an id ends a trial
        return np.concatenate([tracks[kept], freed], dtype=TRACK), np.append(kept, np.full(len(freed), -1))


def _within_reach(tracks: Array, courses: Array) -> Mask:
    reach = 4 * np.sqrt(courses["covariance"][:, 0]) + 2 * sizes_of(courses["sides"])
    return np.asarray((abs(tracks["center"][:, None] - courses["center"]) < reach[:, None]).all(2))


def _costs(tracks: Array, rows: Array, courses: Array, columns: Array, clock: Clock) -> Array:
    """How unlikely each pair is, by the Mahalanobis distance of place and velocity, and by their looks."""
    sizes, frame = sizes_of(courses["sides"][columns])[:, None], clock.interval
    off = (tracks["center"][rows] - courses["center"][columns]) / sizes
    turn = (tracks["velocity"][rows] - courses["velocity"][columns]) * frame / sizes
    units = (1, frame, frame**2) / sizes**2
    own, theirs = tracks["covariance"][rows] * units, courses["covariance"][columns] * units
    # A filter that has just been pulled off its course doubts its velocity, which would excuse any turn.
    sure = np.where(
        tracks["hits"][rows] > _SETTLED, np.minimum(_MOST_DOUBT / np.sqrt(own[:, 2] + 1e-12), 1), 1
    )
    place, both, speed = (own * sure[:, None] ** (0, 1, 2) + theirs).T
    place, speed = place + _PLACE_ERROR**2, speed + _SPEED_ERROR**2 + FIRST_SPEED**2 * (own[:, 2] == 0)
    spread = place * speed - both**2
    far = (speed * (off**2).sum(1) - 2 * both * (off * turn).sum(1) + place * (turn**2).sum(1)) / spread
    costs = np.log(spread / (_USUAL_SPEED**2 + speed)) + 4 * np.log1p(far / 4)
    seen = tracks["sides"][rows], tracks["look"][rows], tracks["label"][rows]
    return np.asarray(costs + unlikeness(courses, columns, *seen))
