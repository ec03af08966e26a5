"""Moved to `orientation`."""

from vocus.imaging.orientation import UPRIGHT, Turn

__all__ = ["UPRIGHT", "Turn"]
