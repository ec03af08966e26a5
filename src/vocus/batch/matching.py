"""Finds the sources that hold an object, best first, and copies them to a folder."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from vocus.batch.pictures import common_folder, output_names
from vocus.batch.run import Batch, Inputs, as_paths, thresholded
from vocus.core.files import FOLDER, PathLike, check_outputs
from vocus.errors import FileError
from vocus.finding.finder import Finder
from vocus.io.results import Result
from vocus.io.sources import find_sources
from vocus.top_down.search import Targets


def matches(
    sources: Inputs, target: Targets | Finder, *, copy_to: PathLike | None = None, **options: Any
) -> list[Result]:
    """The sources with an object that reaches the target's own threshold, or another `min_score`.

    Gives one `Result` for each, best first; for a recording, that of its best frame. `copy_to` is a folder
    for copies of them, which is not searched. `sources` and `options` are those of `search_all`.
    """
    given = as_paths(sources)
    if copy_to is not None:
        check_outputs([copy_to], FOLDER, force=True)  # nothing in it is replaced
        options["keep"] = [*options.get("keep", ()), copy_to]
    finder, batch = thresholded(target, options)
    found = best_first(batch.results(finder, batch.plan(given)))
    if copy_to is not None:
        copy_sources(found, given, copy_to, batch)
    return found


def best_first(results: Iterable[Result]) -> list[Result]:
    """The best result of each source that has regions, by falling score."""
    best: dict[str, tuple[float, Result]] = {}
    for result in results:
        if len(result.regions):
            key, score = os.path.abspath(result.source), float(result.regions.score.max())
            if key not in best or score > best[key][0]:
                best[key] = score, result
    return [result for _, result in sorted(best.values(), key=lambda pair: -pair[0])]


def copy_sources(found: Sequence[Result], inputs: Sequence[PathLike], folder: PathLike, batch: Batch) -> int:
    """Copy each source under its path below the inputs' common folder. Returns how many copies are new.

    A name that is taken by other content gets a number, and a copy that is there is not made again.
    """
    root, copied = common_folder(inputs), 0
    for result in found:
        source = next(find_sources([result.source]))
        try:
            if source.live or source.kind == "missing":
                raise OSError(0, "it is live, or gone")
            places = (Path(folder, name) for name in output_names(source, root))
            place = next(one for one in places if not os.path.lexists(one) or _is_same(source.location, one))
            if not os.path.lexists(place):
                _copy(source.location, place)
                copied += 1
        except OSError as error:
            cause = error.strerror or error
            batch.on_error(FileError(f"{source.name}: cannot copy it to {folder} ({cause})."))
    return copied


def _is_same(original: str, copy: Path) -> bool:
    if not os.path.isdir(original):
        return copy.is_file() and filecmp.cmp(original, copy, shallow=False)
    return all(_is_same(os.path.join(original, name), copy / name) for name in os.listdir(original))


def _copy(original: str, place: Path) -> None:
    """Copy to a draft first, so that a killed run leaves no half file under a real name."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".vocus-", dir=place.parent) as drafts:
        draft = Path(drafts, "copy")
        if os.path.isdir(original):  # a bag; renaming a folder never replaces anything
            shutil.copytree(original, draft)
        else:
            shutil.copy2(original, draft)
            place.touch(exist_ok=False)  # fails if another process has taken the name meanwhile
        os.replace(draft, place)
