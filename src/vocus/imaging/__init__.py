"""Pixels to pixels: color spaces, pyramids, integral images, edges."""
