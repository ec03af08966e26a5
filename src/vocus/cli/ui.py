"""`vocus ui`, which serves the teaching page."""

from __future__ import annotations

import os
from contextlib import closing, nullcontext, suppress
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Literal

from cyclopts.validators import Number

from vocus.cli.options import Bands, band_numbers
from vocus.cli.output import counted, say, show, warn
from vocus.cli.parameter import Parameter
from vocus.cli.scan_flags import ScanFlags
from vocus.errors import InputError, needs_extra

_PATH_FLAGS = ("color", "reflectance")


def ui(
    folder: Annotated[Path, Parameter(show_default=False)] = Path(),
    /,
    *,
    port: Annotated[int, Parameter(validator=Number(gte=0, lte=65535), show_default=False)] = 0,
    boxes: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    labels: Annotated[Path | None, Parameter(metavar="PATH")] = None,
    method: Literal["neural", "appearance"] | None = None,
    model: Annotated[Path | None, Parameter(metavar="FOLDER")] = None,
    bands: Bands = None,
    no_browser: bool = False,
    scan: ScanFlags | None = None,
) -> None:
    """Teach a target in the browser, by drawing boxes on a folder's images, videos and scans.

    Examples:
      vocus ui photos/
      vocus ui photos/ --boxes cups.json --port 8000
      vocus ui dataset/ --labels dataset/data.yaml

    Parameters
    ----------
    folder
        The folder to show. By default, the present one.
    port
        The port on this machine. By default, any free one.
    boxes
        The COCO file that keeps the boxes. By default, vocus-boxes.json in the folder.
    labels
        A file or folder of labels to review and correct, in any format that vocus reads. It is not changed.
    method
        How to learn, as in 'vocus learn'. 'appearance' needs no download.
    model
        A folder with the pretrained network's weights, so that nothing is downloaded.
    no_browser
        Only print the address.
    """
    with needs_extra("ui", "The teaching page"):
        from vocus.ui.importing import import_labels
        from vocus.ui.server import PageServer, has_screen, opened_in_browser
        from vocus.ui.session import TeachingSession
        from vocus.ui.teaching import MethodChoice

    if model and method == "appearance":
        raise InputError("--method appearance has no pretrained network. Leave out --model.")
    choice = MethodChoice(method, os.path.abspath(model) if model else None)
    options, words = (scan.options(), _as_words(scan)) if scan else (None, [])
    words += [f"--bands={bands}"] if bands else []
    say(f"Listing {folder} …", "dim")
    with closing(TeachingSession(folder, boxes, choice, options, words, band_numbers(bands))) as session:
        if labels is not None:
            imported = import_labels(session, labels)
            session.add_notes(imported.notes)
            kept = f" The page's own marks stay in {counted(imported.kept, 'picture')}." * bool(imported.kept)
            say(f"Took over the labels of {counted(imported.taken, 'picture')}.{kept}")
        server, listing = PageServer(session, port), session.catalog.listing
        for note in (*session.notes, *listing.left_out):
            warn(note)
        say(f"{counted(len(listing.stamps), 'file')} in {session.catalog.root}. Open this private address:")
        show(server.address)
        say(f"Boxes are saved to {session.store.file.path} as you draw. Ctrl-C stops.", "dim")
        browser = opened_in_browser(server.address) if has_screen() and not no_browser else nullcontext()
        with browser, suppress(KeyboardInterrupt):
            server.run()


def _as_words(scan: ScanFlags) -> list[str]:
    """The flags that were given, as they are typed. Paths are made absolute, so they work from anywhere."""
    words = []
    for field in fields(scan):
        if (value := getattr(scan, field.name)) != field.default:
            value = os.path.abspath(value) if field.name in _PATH_FLAGS and os.path.exists(value) else value
            words.append(f"--{field.name.replace('_', '-')}{'' if value is True else f'={value}'}")
    return words
