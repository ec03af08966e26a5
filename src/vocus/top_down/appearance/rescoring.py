"""The second stage: a fine template scores each proposal, and linear box regression fits its box."""

from functools import partial
from typing import NamedTuple

import numpy as np

from vocus.core.suppression import suppress
from vocus.kernels.arrays import Boxes, Floats
from vocus.kernels.threads import parallel_map
from vocus.top_down.appearance.descriptor import project
from vocus.top_down.appearance.poses import boxes_of, corrected, poses_of, sizes_of
from vocus.top_down.appearance.proposals import Proposals
from vocus.top_down.appearance.pyramids import Pyramids
from vocus.top_down.appearance.sizes import Expectation

_PROPOSER_SHARE = 0.15  # of a score
_REFITTED = 0.3  # the share of proposals that are moved and scored again
_TURNS = 12
_FURTHEST = 0.5  # of a correction
_POSES_PER_JOB = 512


class Rescorer(NamedTuple):
    """The second stage. `weights` is (modes, 6, features): those of the score and of each correction."""

    typicality: Floats  # (modes, bins)
    weights: Floats
    biases: Floats
    rotates: bool

    def objects(
        self, pyramids: Pyramids, expected: Expectation, proposals: Proposals
    ) -> tuple[Floats, Floats]:
        """The poses and scores of distinct objects, best first."""
        poses, coarse = expected.limited(proposals.poses), proposals.scores
        if self.rotates:
            poses = self._best_turned(pyramids, poses)
        all_poses, all_scores, refits = [], [], 1 + self.rotates
        for look in range(refits + 1):
            answers = self.answers(pyramids, poses)
            scores = (1 - _PROPOSER_SHARE) * answers[:, 0] + _PROPOSER_SHARE * coarse
            scores += expected.bonus(sizes_of(poses)) + expected.metric_bonus(pyramids, poses)
            all_poses.append(poses)
            all_scores.append(scores)
            if look < refits:
                best = (-scores).argsort()[: max(int(_REFITTED * len(proposals.poses)), 32)]
                poses = expected.limited(
                    corrected(poses.take(best, 0), answers.take(best, 0)[:, 1:], _FURTHEST)
                )
                coarse = coarse[best]
        poses, scores = np.concatenate(all_poses), np.concatenate(all_scores)
        allowed = pyramids.allows(poses)
        poses, scores = poses.compress(allowed, 0), scores[allowed]
        kept = suppress(boxes_of(poses), scores)
        return poses.take(kept, 0), scores[kept]

    def angles(self, pyramids: Pyramids, boxes: Boxes) -> Floats:
        """The angle in radians at which a rotating template fits each box best."""
        poses = self._best_turned(pyramids, poses_of(boxes, square=True))
        for _ in range(2):
            poses = corrected(poses, self.answers(pyramids, poses)[:, 1:], _FURTHEST)
        return poses[:, 4]

    def _best_turned(self, pyramids: Pyramids, poses: Floats) -> Floats:
        """The proposer is too coarse to tell a nose from a tail, so try each pose at other angles."""
        turned = poses[:, None].repeat(_TURNS, 1)
        turned[..., 4] += np.arange(_TURNS) * (2 * np.pi / _TURNS)
        scores = self.answers(pyramids, turned.reshape(-1, 5))[:, 0].reshape(-1, _TURNS)
        return np.asarray(turned[np.arange(len(poses)), scores.argmax(1)])

    def answers(self, pyramids: Pyramids, poses: Floats) -> Floats:
        """(n, 6): each pose's score and corrections."""
        if len(poses) <= _POSES_PER_JOB:
            total = self.biases
            for mode, octaves in enumerate(pyramids.octaves):
                total = total + project(octaves, poses, self.typicality[mode], self.weights[mode])
            return total
        # Very many poses are visited from top to bottom, since jumping about a large image misses the cache.
        order = np.argsort(poses[:, 1])
        jobs = (
            poses[order[start : start + _POSES_PER_JOB]] for start in range(0, len(poses), _POSES_PER_JOB)
        )
        answers = np.empty((len(poses), len(self.biases)), np.float32)
        answers[order] = np.concatenate(parallel_map(partial(self.answers, pyramids), jobs))
        return answers
