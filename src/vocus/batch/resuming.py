"""Works out what is left to do after an earlier run, and tells the journal what is about to be done."""

import os
import warnings
from collections.abc import Iterable, Iterator

from vocus.batch.parts import Part, sequences
from vocus.errors import FileError
from vocus.io.journal import ResultStream
from vocus.io.sources import Source, estimated_frames, frame_count, is_remote_recording


def drop_stale_results(written: ResultStream, sources: Iterable[Source]) -> None:
    """If a file has changed since it was searched, go back to it, so that the order stays as it was.

    The results after it are dropped too, so each of their files must be among the `sources` again.
    """
    if stale := written.stale_sources():
        at_hand = {source.location for source in sources if source.kind != "missing"}
        if lost := next((path for path in stale if path not in at_hand), None):
            raise FileError(
                f"cannot resume: {stale[0]} has changed since it was searched, and {lost} would have to "
                "be searched again but is not among the files. Write to another file, or start over."
            )
        warnings.warn(f"{stale[0]} has changed since it was searched. Going on from there.", stacklevel=1)
        written.drop_stale()


def remaining(parts: Iterable[Part], written: ResultStream, *, staged: bool = False) -> Iterator[Part]:
    """Leave out the frames that are written.

    What has state is repeated from its start without results: an annotated video that was cut short
    and, if the job is `staged`, each unfinished sequence.
    """
    for group in sequences(parts) if staged else ([part] for part in parts):
        done = [written.next_frame(part.source.name) for part in group]
        if group[0].source.live:
            left = group
            if any(done):
                _refuse_to_repeat(group[0].source)
                _refuse_to_replace(group[0])
        elif not (staged or group[0].filmed):
            left = [group[0]._replace(start=done[0])]
        elif all(_is_finished(*pair, written) for pair in zip(group, done, strict=True)):
            left = []
        else:
            left = [part._replace(resumed=frames) for part, frames in zip(group, done, strict=True)]
        for part in left:
            written.announce(part.source.name, part.destination.main)
            yield part


def _is_finished(part: Part, done: int, written: ResultStream) -> bool:
    if not done or written.ended_in(part.source.name):
        return False
    if done not in (part.stop, estimated_frames(part.source)) and done != frame_count(part.source):
        return False
    return not part.filmed or os.path.exists(str(part.destination.drawing))


def _refuse_to_repeat(source: Source) -> None:
    if is_remote_recording(source):  # its path is kept secret, so nothing shows that it is the same one
        raise FileError(
            f"cannot resume: {source.name} is a recording at an address, whose results would be written "
            "twice. Write to another file, or download it and start over."
        )


def _refuse_to_replace(part: Part) -> None:
    for path in filter(os.path.exists, part.destination.paths()):
        raise FileError(f"{path} shows a live source, and cannot be drawn again. Move it away to go on.")
