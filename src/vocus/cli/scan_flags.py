"""The command-line options for scans: one for each field of `ScanOptions`, with its help text."""

from dataclasses import make_dataclass
from itertools import starmap
from typing import Annotated, get_type_hints

from cyclopts import Parameter

from vocus.laser.options import ScanOptions


def _flag(name: str, kind: object) -> tuple[str, object, object]:
    """Name, type and default. A list is typed as one word, such as -1,2,3, which `ScanOptions` splits."""
    if kind in (bool, int, int | None, float | None):
        return name, kind, getattr(ScanOptions, name)
    return name, Annotated[str | None, Parameter(allow_leading_hyphen=kind == tuple[float, ...] | None)], None


_Typed = make_dataclass(
    "_Typed", starmap(_flag, get_type_hints(ScanOptions).items()), frozen=True, kw_only=True
)


@Parameter(name="*", group="Scans and depth images")
class ScanFlags(_Typed):  # type: ignore[misc, valid-type]
    __doc__ = ScanOptions.__doc__

    def options(self) -> ScanOptions:
        """The checked options."""
        return ScanOptions(**{name: value for name, value in vars(self).items() if value is not None})
