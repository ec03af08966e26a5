"""Point clouds and depth images, from files to Scans."""

from vocus.io.clouds.reading import SCAN_SUFFIXES, is_scan, read_scan
from vocus.io.clouds.renderings import files_behind, read_labelled, write_rendering

__all__ = ["SCAN_SUFFIXES", "files_behind", "is_scan", "read_labelled", "read_scan", "write_rendering"]
