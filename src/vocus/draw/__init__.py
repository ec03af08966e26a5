"""Draws regions, heat maps, plots and contact sheets, as RGB arrays."""

from vocus.draw.overlays import draw_heat
from vocus.draw.plots import draw_plot
from vocus.draw.regions import draw_regions
from vocus.draw.sheets import draw_sheet
from vocus.draw.trails import Trails

__all__ = ["Trails", "draw_heat", "draw_plot", "draw_regions", "draw_sheet"]
