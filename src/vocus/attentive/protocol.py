"""Moved to `vocus.core.classifier`."""

from vocus.core.classifier import labels_of as labels_of
