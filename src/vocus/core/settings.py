"""Moved to `vocus.bottom_up.settings`."""

from vocus.bottom_up.settings import DEFAULTS as DEFAULTS
from vocus.bottom_up.settings import Settings as Settings
