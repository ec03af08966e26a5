"""Keeps the finished windows of a raster in a file, so that an interrupted search goes on after them.

The file is JSON Lines: a key for the raster and the options, and then the regions of each window in turn.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from vocus.core.files import write_atomically
from vocus.core.regions import Regions
from vocus.errors import file_access
from vocus.io.journal import build_checksum
from vocus.io.rasters import Raster

Found = tuple[Regions, int]  # in one window, with the number of places that a time budget left out


class Checkpoint:
    """The windows of the raster that is being searched for the results file `output`.

    `options` stands for everything else that the results depend on.
    """

    def __init__(self, output: Path, options: str) -> None:
        self.path, self._options = output.with_name(f".{output.name}.windows"), options
        self._earlier: list[bytes] = []
        with suppress(OSError):
            self._earlier = self.path.read_bytes().splitlines()

    def key(self, raster: Raster) -> str:
        """Changes whenever the raster's results would."""
        status = os.stat(raster.path)
        place = os.path.relpath(raster.path, self.path.parent) if os.name == "posix" else raster.path
        stamp = [place, status.st_size, status.st_mtime_ns, repr(raster.grid)]
        return json.dumps([self._options, build_checksum(), *stamp])

    def earlier(self, key: str) -> list[Found]:
        """The first windows' regions, if an earlier run with this key left any."""
        windows: list[Found] = []
        with suppress(ValueError, TypeError):  # the last line may be half written
            for line in self._earlier[1:] if self._earlier[:1] == [key.encode()] else ():
                columns, unexamined = json.loads(line)
                windows.append((Regions(**columns), int(unexamined)))
        return windows

    def begin(self, key: str, windows: list[Found]) -> None:
        """Turn to a raster, of which these windows are done."""
        write_atomically(self.path, "".join([key + "\n", *map(_line, windows)]).encode())

    def add(self, window: Found) -> None:
        """Keep the next window's regions."""
        with file_access(self.path, "write the file"), open(self.path, "a", encoding="ascii") as file:
            file.write(_line(window))

    def end(self) -> None:
        """The raster's result is written."""
        self.path.unlink(missing_ok=True)


def _line(window: Found) -> str:
    columns: dict[str, Any] = {name: column.tolist() for name, column in vars(window[0]).items()}
    return json.dumps([columns, window[1]]) + "\n"
