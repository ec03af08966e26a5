"""cyclopts' `Parameter`, for both of its supported versions."""

import sys
from typing import Any

import cyclopts


def Parameter(*, metavar: str | None = None, **options: Any) -> cyclopts.Parameter:
    """Version 4, the last for Python 3.10, has no placeholders in its help."""
    if metavar and sys.version_info >= (3, 11):
        options["metavar"] = metavar
    return cyclopts.Parameter(**options)
