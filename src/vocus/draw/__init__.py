"""Overlays and plots, from arrays and Regions."""

from vocus.draw.overlays import draw_heat, draw_regions
from vocus.draw.plots import draw_plot
from vocus.draw.sheets import draw_sheet

__all__ = ["draw_heat", "draw_plot", "draw_regions", "draw_sheet"]
