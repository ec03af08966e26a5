"""Choosing the class to learn."""

from collections import Counter
from pathlib import Path

from vocus.errors import FileError
from vocus.labels.records import Labels, Warn, folded, listed

_MOST_LISTED = 100


def choose_class(path: Path, labels: Labels, wanted: str | None, warn: Warn) -> tuple[str, set[str]]:
    """The class's name, and the spellings by which marks belong to it."""
    marks = [mark for entry in labels.entries for mark in entry.marks]
    counts = Counter(mark.label for mark in marks if mark.label)
    if not counts and (marks or not labels.classes):
        return wanted or "", {""}
    classes = _merged(counts, list(labels.classes))
    used = [name for name, spellings in classes.items() if any(counts[word] for word in spellings)]
    if wanted is None:
        matches = used or list(classes)
    else:
        matches = [name for name in classes if name == wanted]
        matches = matches or [name for name in classes if _folded(name) == _folded(str(wanted))]
    if len(matches) != 1:
        cause = f"it has {len(matches)} classes" if wanted is None else f"it has no class called {wanted!r}"
        choices = [f"{name} ({sum(counts[word] for word in classes[name])})" for name in used or classes]
        raise FileError(f"{path}: {cause}. Choose one with --label: {listed(choices, _MOST_LISTED)}.")
    name = matches[0]
    if len(classes[name]) > 1:
        warn(f"{path}: {listed(sorted(map(repr, classes[name])))} are taken as one class.")
    if unnamed := sum(not mark.label and not mark.ignore for mark in marks):
        warn(f"{path}: boxes without a class count as neither object nor background ({unnamed} of them).")
    return name, classes[name]


def _folded(name: str) -> str:
    return folded(name).rstrip(".\0")


def _merged(counts: Counter[str], declared: list[str]) -> dict[str, set[str]]:
    """Spellings under the most frequent one. Spelling matters only in declared classes and single letters."""
    groups: dict[str, list[str]] = {}
    distinct = set(declared)
    for name in [*(name for name, _ in counts.most_common()), *declared]:
        groups.setdefault(name if name in distinct or len(name) == 1 else _folded(name), []).append(name)
    return {names[0]: set(names) for names in groups.values()}
