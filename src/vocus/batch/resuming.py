"""What is left to do after an earlier run."""

import os
from collections.abc import Iterable, Iterator

from vocus.batch.job import Part
from vocus.errors import FileError
from vocus.io.journal import ResultStream
from vocus.io.sources import estimated_frames


def remaining(parts: Iterable[Part], written: ResultStream) -> Iterator[Part]:
    """Leave out the frames that are written. A video that was cut short is drawn again from its start."""
    for part in parts:
        done = written.next_frame(part.source.name)
        if not done:
            yield part
        elif part.source.live:
            _refuse_to_replace(part)
            yield part
        elif not part.filmed:
            yield part._replace(start=done)
        elif written.ended_in(part.source.name) or not _is_filmed_to_its_end(part, done):
            yield part._replace(resumed=done)


def _is_filmed_to_its_end(part: Part, done: int) -> bool:
    return estimated_frames(part.source) == done and os.path.exists(str(part.destination.drawing))


def _refuse_to_replace(part: Part) -> None:
    for path in filter(os.path.exists, part.destination.paths()):
        raise FileError(f"{path} shows a live source, and cannot be drawn again. Move it away to go on.")
