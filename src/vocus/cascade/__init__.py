"""Viola-Jones cascades: model, scan, grouping and OpenCV's XML."""
