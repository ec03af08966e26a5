"""The results to take away: counts as CSV, and the pictures with their boxes as a zipped data set."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from vocus.batch.counting import Tally
from vocus.batch.labelling import save_still
from vocus.core.regions import Regions
from vocus.errors import InputError, file_access
from vocus.io.images import image_shape, write_image
from vocus.io.results import Result
from vocus.io.sources import read_frame
from vocus.labels.writing import DataSet, DataSetFormat, frame_file
from vocus.ui.catalog import Shot
from vocus.ui.marks import as_regions
from vocus.ui.overview import Overview
from vocus.ui.session import TeachingSession


def counts_csv(session: TeachingSession) -> str:
    """The table of `vocus count`, with the user's answers in place of the guesses that they overrule."""
    objects = _objects(session, only_complete=False)
    tally = Tally(list(session.standing.lesson.classes.values()))
    times = {shot: session.picture(shot).time for shot in objects if shot.frame is not None}
    results = (Result(shot.file, shot.frame or 0, found, times.get(shot)) for shot, found in objects.items())
    return tally.header + "".join(tally.text(result, 0, False) for result in results)


def zipped_labels(session: TeachingSession, format: DataSetFormat, only_complete: bool, place: Path) -> Path:
    """Write a data set, as `vocus label` does, into a ZIP file in the empty folder `place`."""
    objects, folder = _objects(session, only_complete), place / "labels"
    if not objects:
        raise InputError("no picture is marked as done yet. Press D in some, or download them all.")
    classes, usable = session.standing.lesson.classes, session.standing.usable
    with DataSet(folder, format, list(classes.values())) as data:
        files = dict.fromkeys(shot.file for shot in objects)
        top = os.path.commonpath([os.path.dirname(file) for file in files])  # so images/a.jpg stays a.jpg
        stems = {file: data.new_stem(str(Path(file).relative_to(top).with_suffix(""))) for file in files}
        data.begin(stems.values())
        for shot, regions in objects.items():
            source, stem = session.catalog.source(shot.file), data.image_folder / stems[shot.file]
            if shot.frame is None:
                file = save_still(source, stem)
            else:
                write_image(file := frame_file(stem, shot.frame), read_frame(source, shot.frame).image)
            ignored = as_regions(usable[shot].classed_ignored(classes) if shot in usable else [])
            data.add(file.name, image_shape(file), regions, _named(ignored, classes))
    with file_access(place, "write the ZIP file", "Free some space."):
        return Path(shutil.make_archive(str(folder), "zip", folder))


def _objects(session: TeachingSession, only_complete: bool) -> dict[Shot, Regions]:
    """Each readable picture's objects under their names, once the whole folder is searched."""
    done = sum(marks.complete for marks in session.standing.usable.values())
    if not only_complete and done < len(session.standing.shots):
        session.taught()
        session.worker.wait()
    overview = Overview(session)
    standing, objects = overview.standing, {}
    for shot in standing.shots:
        marks = standing.usable.get(shot)
        if (marks and marks.complete) or (not only_complete and overview.guesses(shot).size):
            regions = Regions.concatenate(
                [marks.regions() if marks else Regions(), overview.verdict(shot).found]
            )
            objects[shot] = _named(regions, standing.lesson.classes)
    return objects


def _named(regions: Regions, classes: Mapping[int, str]) -> Regions:
    """With names in the place of class ids. Guesses of a class that has just been removed are dropped."""
    regions = regions[[int(label) in classes for label in regions.label.tolist()] or slice(0)]
    return regions.with_label([classes[int(label)] for label in regions.label.tolist()])
