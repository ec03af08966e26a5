"""Follows objects through the frames of a video."""
