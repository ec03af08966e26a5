"""Loading the labelled frames of a recording, one by one, without decoding it from the start each time."""

import threading
from collections import deque
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

from vocus.imaging.pixels import as_rgb
from vocus.io.frames import Frame
from vocus.io.sources import can_seek, find_sources, read_frame, read_frames
from vocus.laser.options import ScanOptions

_KEPT = 8  # frames, since threads ask for them slightly out of order
_FAR = 100  # frames ahead, from where seeking is quicker than reading on


class Recordings:
    """Loads frames of videos, bags and files of several pages. The last two stay open. It can be pickled."""

    def __init__(self, scan: ScanOptions | None = None) -> None:
        self._scan, self._lock = scan, threading.Lock()
        self._opened = lru_cache(2)(partial(_Reader, scan=scan))

    def __reduce__(self) -> tuple[Any, ...]:
        return Recordings, (self._scan,)

    def image(self, path: str, index: int) -> Any:
        """The RGB image or the scan of a frame, counted from 0."""
        with self._lock:
            image = self._opened(path).frame(index).image
        return image if hasattr(image, "to_scene") else as_rgb(image)


class _Reader:
    def __init__(self, path: str, scan: ScanOptions | None) -> None:
        self._source = next(iter(find_sources(path, scan=scan)))
        self._seeks = can_seek(self._source)
        self._frames: Iterator[Frame] = iter(())
        self._recent: deque[Frame] = deque(maxlen=_KEPT)

    def frame(self, index: int) -> Frame:
        recent = self._recent
        if not recent or index < recent[0].index or (self._seeks and index > recent[-1].index + _FAR):
            recent.clear()
            self._frames = read_frames(self._source, start=index)
        while (not recent or recent[-1].index < index) and (frame := next(self._frames, None)):
            recent.append(frame)
        # A frame past the end is left to `read_frame`, for its message.
        return next((one for one in recent if one.index == index), None) or read_frame(self._source, index)
