"""Options that several commands take, and the checks that go with them."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group
from cyclopts.validators import Number

from vocus.cli.parameter import Parameter
from vocus.errors import FileError, InputError

Force = Annotated[bool, Parameter(alias="-f", help="Replace results that are already there.")]
Json = Annotated[bool, Parameter(help="Print JSON instead of text.")]
Images = Annotated[
    Path | None,
    Parameter(
        metavar="DIR", help="Where the labelled images are, if they are not found, or a layer's raster."
    ),
]
SettingChanges = Annotated[tuple[str, ...], Parameter(metavar="NAME=VALUE")]
Count = Annotated[int, Parameter(validator=Number(gte=1))]
Threads = Annotated[Count | None, Parameter(help="Threads to use. By default, one per core.")]

Bands = Annotated[
    str | None,
    Parameter(
        metavar="R,G,B",
        help="The bands of rasters to use, from 1: three for color, or one for gray. A target keeps its own.",
    ),
]

ATTENTION = Group("Attention", sort_key=2)


def numbers(text: str, option: str, form: str) -> tuple[float, ...]:
    """Read as many comma-separated numbers as `form` names, as in "X1,Y1,X2,Y2"."""
    try:
        values = tuple(float(part) for part in text.strip("[]() ").replace(",", " ").split())
    except ValueError:
        values = ()
    if len(values) != len(form.split(",")) or any(map(math.isnan, values)):
        raise InputError(f"{option} takes the form {form}, not '{text}'.")
    return values


def window_size(text: str | None, option: str) -> tuple[int, int] | None:
    """Read a width and a height, as in 24,32 or 24x32, or one number for both."""
    if text is None:
        return None
    sides = text.lower().replace("x", ",").replace("×", ",")
    width, height = numbers(f"{sides},{sides}" if sides.isdecimal() else sides, option, "W,H")
    if not (width.is_integer() and height.is_integer()):
        raise InputError(f"{option} takes whole pixels, as in 24,24, not '{text}'.")
    return int(width), int(height)


def band_numbers(text: str | None) -> tuple[int, ...] | None:
    """Read --bands."""
    if text is None:
        return None
    parts = text.strip("[]() ").replace(",", " ").split()
    if len(parts) not in (1, 3) or not all(part.isdecimal() and int(part) for part in parts):
        raise InputError(f"--bands takes three numbers from 1, as in 3,2,1, or one for gray, not '{text}'.")
    return tuple(map(int, parts))


@Parameter(name="*", group=ATTENTION)
@dataclass(kw_only=True)
class AttentionFlags:
    """What `search`, `detect` and `evaluate` tell attention.

    Parameters
    ----------
    min_score
        Keep only foci with at least this score. 'auto' is the target's own suggestion.
    size
        The object's longer side in pixels, as in 20,80. It narrows the search and speeds it up.
    top_down
        From 0 to 1. Below 1, other things that stand out compete with the target.
    mask
        A picture that is white where attention may look and black elsewhere.
    as_published
        Compute attention exactly as the papers do.
    setting
        Change a level, radius or threshold of bottom-up attention, as in level=1. Repeatable.
    """

    min_score: Annotated[str | None, Parameter(metavar="NUMBER|auto")] = None
    size: Annotated[str | None, Parameter(metavar="LEAST,MOST")] = None
    top_down: float = 1.0
    mask: Path | None = None
    as_published: bool = False
    setting: SettingChanges = ()

    def thresholded(self) -> "AttentionFlags":
        """The same flags, with the target's own threshold unless another was given."""
        return replace(self, min_score=self.min_score or "auto")

    def finder_options(self) -> dict[str, Any]:
        """The arguments for a `Finder`."""
        return self.search_options() | self.scene_options()

    def search_options(self) -> dict[str, Any]:
        """The arguments for a search."""
        least: object = self.min_score
        if self.min_score is not None:
            auto = self.min_score.lower() == "auto"
            least = "auto" if auto else numbers(self.min_score, "--min-score", "NUMBER")[0]
        size = None if self.size is None else numbers(self.size, "--size", "LEAST,MOST")
        return {"top_down": self.top_down, "min_score": least, "size": size}

    def scene_options(self) -> dict[str, Any]:
        """The mask and the settings for each scene."""
        from vocus.bottom_up.settings import Settings

        mask = None if self.mask is None else _read_mask(self.mask)
        settings = Settings.published() if self.as_published else None
        if self.setting:
            settings = (settings or Settings()).replace(**dict(map(_read_setting, self.setting)))
        return {"mask": mask, "settings": settings}


def _read_setting(text: str) -> tuple[str, Any]:
    import msgspec

    from vocus.bottom_up.settings import Settings

    name, _, value = text.lower().replace("none", "null").partition("=")
    name = name.strip().replace("-", "_")
    kinds = {field.name: field.type for field in msgspec.structs.fields(Settings)}
    if name not in kinds:
        raise InputError(f"--setting has no '{name}'. Give NAME=VALUE, with one of {', '.join(kinds)}.")
    try:
        return name, msgspec.json.decode(f"[{value}]" if name == "radii" else value, type=kinds[name])
    except msgspec.DecodeError as error:
        raise InputError(f"--setting {text}: {error}. Write it as in level=1 or equalize=false.") from error


def _read_mask(path: Path) -> Any:
    from vocus.io.images import read_image

    brightness = read_image(path).max(2)
    if not brightness.any():
        raise FileError(f"{path}: the mask is all black, so it hides everything. Paint white where to look.")
    return brightness > brightness.max() // 2  # also right for masks of 0 and 1
