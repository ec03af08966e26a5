"""Moved to `vocus.finding.scenes`."""

from vocus.finding.scenes import prepared as prepared
