"""A Viola-Jones cascade: its stages, its window and what it looks at."""

from __future__ import annotations

from dataclasses import dataclass

from vocus.cascade.features import OPENCV_MIN_CONTRAST
from vocus.cascade.stages import Stages


@dataclass(frozen=True)
class Cascade:
    """An immutable cascade of boosted trees over Haar or LBP features."""

    window: tuple[int, int]
    stages: Stages
    label: str = ""
    min_contrast: float = OPENCV_MIN_CONTRAST
    edge_threshold: float | None = None
    mode: str | None = None
