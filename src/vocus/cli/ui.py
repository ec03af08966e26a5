"""`vocus ui`."""

from __future__ import annotations

from contextlib import closing, nullcontext, suppress
from dataclasses import fields
from pathlib import Path
from typing import Annotated

from cyclopts.validators import Number

from vocus.cli.output import counted, say, show, warn
from vocus.cli.parameter import Parameter
from vocus.cli.scan_flags import ScanFlags
from vocus.errors import needs_extra


def ui(
    folder: Annotated[Path, Parameter(show_default=False)] = Path(),
    /,
    *,
    port: Annotated[int, Parameter(validator=Number(gte=0, lte=65535), show_default=False)] = 0,
    boxes: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    no_browser: bool = False,
    scan: ScanFlags | None = None,
) -> None:
    """Teach a target in the browser, by drawing boxes on a folder's images, videos and scans.

    Examples:
      vocus ui photos/
      vocus ui photos/ --boxes cups.json --port 8000

    Parameters
    ----------
    folder
        The folder to show. By default, the present one.
    port
        The port on this machine. By default, any free one.
    boxes
        The COCO file that keeps the boxes. By default, vocus-boxes.json in the folder.
    no_browser
        Only print the address.
    """
    with needs_extra("ui", "The teaching page"):
        from vocus.ui.server import Server, has_screen, opened_in_browser
    from vocus.ui.session import Session

    session = Session(folder, boxes, scan.options() if scan else None, _as_words(scan) if scan else ())
    with closing(session.survey):
        server, catalog = Server(session, port), session.catalog
        if catalog.links_outside:
            warn(f"left out {counted(catalog.links_outside, 'link')} to places outside the folder.")
        say(f"{counted(len(catalog.files), 'file')} in {catalog.root}. Open this private address:")
        show(server.address)
        say(f"Boxes are saved to {session.store.coco.path} as you draw. Ctrl-C stops.", "dim")
        browser = opened_in_browser(server.address) if has_screen() and not no_browser else nullcontext()
        with browser, suppress(KeyboardInterrupt):
            server.run()


def _as_words(scan: ScanFlags) -> list[str]:
    """The flags that were given, as they are typed."""
    given = ((field.name, getattr(scan, field.name), field.default) for field in fields(scan))
    return [
        f"--{name.replace('_', '-')}{'' if value is True else f'={value}'}"
        for name, value, default in given
        if value != default
    ]
