"""Choosing the classes to read, and joining the spellings of each."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vocus.errors import FileError
from vocus.labels.records import Warn, folded, listed

_MOST_LISTED = 100


class Wanted(NamedTuple):
    """The classes that the user asks for. Without names or `everything`, the labels must have only one."""

    names: Sequence[str] = ()
    everything: bool = False


def choose_classes(
    path: Path, counts: Counter[str], declared: Sequence[str], wanted: Wanted, warn: Warn
) -> dict[str, str]:
    """The chosen class of each spelling that belongs to one. `counts` has the boxes of each spelling."""
    if not counts.keys() - {""} and (counts or not declared):
        if len(wanted.names) > 1:
            raise FileError(f"{path}: its boxes have no classes to choose from. Give one --label, or none.")
        return {"": wanted.names[0] if wanted.names else ""}
    classes = _merged(counts, declared)
    boxes = {name: sum(counts[word] for word in spellings) for name, spellings in classes.items()}
    used = [name for name in classes if boxes[name]] or list(classes)

    def refuse(cause: str, remedy: str = "") -> FileError:
        choices = listed([f"{name} ({boxes[name]})" for name in used], _MOST_LISTED)
        return FileError(f"{path}: {cause}. Choose one with --label: {choices}.{remedy}")

    if not wanted.names and not wanted.everything and len(used) > 1:
        raise refuse(f"it has {len(used)} classes", " To learn several, repeat it, or add --all-labels.")
    chosen = [] if wanted.names else used
    for asked in wanted.names:
        matches = [asked] if asked in classes else [name for name in classes if _key(name) == _key(asked)]
        if len(matches) != 1:
            raise refuse(f"it has no class called {asked!r}")
        chosen += matches
    for name in dict.fromkeys(chosen):
        if len(classes[name]) > 1:
            warn(f"{path}: {listed(sorted(map(repr, classes[name])))} are taken as one class.")
    return {spelling: name for name in chosen for spelling in classes[name]}


def _key(name: str) -> str:
    return folded(name).rstrip(".\0")


def _merged(counts: Counter[str], declared: Sequence[str]) -> dict[str, set[str]]:
    """Spellings under the most frequent one. Spelling matters only in declared classes and single letters."""
    groups: dict[str, list[str]] = {}
    distinct = set(declared)
    for name in [*(name for name, _ in counts.most_common() if name), *declared]:
        groups.setdefault(name if name in distinct or len(name) == 1 else _key(name), []).append(name)
    return {names[0]: set(names) for names in groups.values()}
