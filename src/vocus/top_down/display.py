"""A target as a notebook shows it: its method's pictures beside its tables."""

from collections.abc import Sequence

from vocus.core.markup import html_table
from vocus.draw.notebook import data_address
from vocus.top_down.method import Method


def as_html(method: Method, tables: Sequence[Sequence[Sequence[str]]]) -> str:
    """One row of pictures and tables, which wraps in a narrow notebook."""
    pictures = (
        f'<img alt="{caption}" title="{caption}" src="{data_address(picture)}">'
        for caption, picture in method.pictures().items()
    )
    parts = "".join([*pictures, *map(html_table, tables)])
    return f'<div style="display:flex;flex-wrap:wrap;gap:1.5em;align-items:start">{parts}</div>'
