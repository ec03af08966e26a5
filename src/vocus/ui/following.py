"""Follows one box through the next frames of a video, so that it yields many varied examples."""

from contextlib import closing
from typing import Any

from vocus.errors import InputError
from vocus.io.sources import read_frames
from vocus.tracking.tracker import Tracker
from vocus.ui.catalog import Shot
from vocus.ui.marks import SMALLEST, Box, Marks, shorter_side
from vocus.ui.session import TeachingSession
from vocus.ui.views import crop

_FRAMES, _EXAMPLES = 120, 12


def follow(session: TeachingSession, shot: Shot, box: Box) -> list[dict[str, Any]]:
    """The tracker's boxes in evenly spaced frames after this one, each with a small picture.

    Nothing is marked: the user accepts those that are right. Frames where the object was lost are left out,
    as are those where the user has already answered.
    """
    if shot.frame is None:
        raise InputError("only a box in a video can be followed.")
    catalog, start = session.catalog, shot.frame
    stamp, stop = catalog.stamp(shot.file), min(start + _FRAMES + 1, catalog.length(shot.file) or 0)
    if stop <= start + 1:
        raise InputError("this is the last frame. Follow a box from an earlier one.")
    step, proposals = -(-(stop - start - 1) // _EXAMPLES), []
    with closing(read_frames(catalog.source(shot.file), start=start, stop=stop)) as frames:
        tracker = Tracker.from_box(next(frames).image, box)
        for frame in frames:
            tracks = tracker.update(frame.image, frame.time)
            if len(tracks) and (frame.index - start) % step == 0:
                height, width = frame.image.shape[:2]
                found = Marks((width, height)).fitted(tracks.xyxy[0].tolist())
                marks = session.standing.lesson.marks.get(later := Shot(shot.file, frame.index))
                if shorter_side(found) >= SMALLEST and not (marks and marks.judged(tracks).any()):
                    about = {"key": later.key, "frame": frame.index, "stamp": stamp}
                    proposals.append(about | {"box": found} | crop(frame.image, found))
    return proposals
