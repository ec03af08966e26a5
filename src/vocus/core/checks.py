"""Moved to `vocus.errors`."""

from vocus.errors import number as number
from vocus.errors import whole_number as whole_number
