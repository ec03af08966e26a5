"""A method as a picture, and a target as a notebook shows it."""

from collections.abc import Sequence

from vocus.core.markup import html_table
from vocus.draw.notebook import data_address
from vocus.draw.templates import draw_template
from vocus.kernels.arrays import Pixels
from vocus.top_down.appearance.model import Appearance
from vocus.top_down.classes import PerClass
from vocus.top_down.method import Method


def template_pictures(method: Method | None) -> dict[str, Pixels]:
    """The edges that the method looks for in each mode. The paper method has none."""
    if isinstance(method, PerClass):
        return {
            f"{mode} of class {number}": picture
            for number, member in enumerate(method.members, 1)
            for mode, picture in template_pictures(member).items()
        }
    if not isinstance(method, Appearance):
        return {}
    return {mode: draw_template(method.edge_weights(mode), method.aspect) for mode in method.modes}


def as_html(method: Method, tables: Sequence[Sequence[Sequence[str]]]) -> str:
    """The templates beside the tables."""
    pictures = (
        f'<img alt="edges in {mode}" title="edges in {mode}" src="{data_address(picture)}">'
        for mode, picture in template_pictures(method).items()
    )
    parts = "".join([*pictures, *map(html_table, tables)])
    return f'<div style="display:flex;flex-wrap:wrap;gap:1.5em;align-items:start">{parts}</div>'
