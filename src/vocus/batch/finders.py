"""Moved to `vocus.finding.finder`."""

from vocus.finding.finder import resolved_min_score as resolved_min_score
