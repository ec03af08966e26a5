"""Overlays and plots, from arrays and Regions."""
