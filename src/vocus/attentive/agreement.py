"""Moved to `vocus.cascade.agreement`."""

from vocus.cascade.agreement import Agreement as Agreement
