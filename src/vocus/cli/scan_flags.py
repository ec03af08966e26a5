"""The command-line options for scans: one for each field of `ScanOptions`, with its help text."""

from dataclasses import fields, make_dataclass
from typing import Annotated, get_type_hints

from cyclopts import Parameter

from vocus.laser.options import ScanOptions


def _as_typed(kind: object) -> object:
    """A list is typed as one word, such as -1,2,3, which `ScanOptions` splits and checks."""
    if kind in (bool, int, int | None, float | None):
        return kind
    return Annotated[str | None, Parameter(allow_leading_hyphen=kind == tuple[float, ...] | None)]


_KINDS = get_type_hints(ScanOptions)
_Typed = make_dataclass(
    "_Typed",
    [(field.name, _as_typed(_KINDS[field.name]), field.default) for field in fields(ScanOptions)],
    frozen=True,
    kw_only=True,
)


@Parameter(name="*", group="Scans and depth images")
class ScanFlags(_Typed):  # type: ignore[misc, valid-type]
    __doc__ = ScanOptions.__doc__

    def options(self) -> ScanOptions:
        """The checked options."""
        return ScanOptions(**vars(self))
