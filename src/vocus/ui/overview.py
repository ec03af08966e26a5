"""What the page shows of a session, as JSON values: totals, the list of pictures and the open one."""

from collections import Counter
from collections.abc import Callable
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from vocus.core.regions import Regions
from vocus.errors import InputError, VocusError
from vocus.labels.records import folded, listed
from vocus.ui.catalog import Shot
from vocus.ui.marks import Marks
from vocus.ui.saving import TargetSaver
from vocus.ui.session import TeachingSession
from vocus.ui.verdicts import Verdict, judge
from vocus.ui.worker import Guesses

_MOST_SEARCHED_FIRST = 60
_MOST_ON_CARD = 300  # foci drawn on a thumbnail
_MOST_QUALITIES = 40
_UNSEARCHED = Guesses()

VerdictCache = dict[Shot, tuple[Guesses, Marks | None, float, Verdict]]  # each with what it follows from


class ViewRequest(Struct):
    """What a tab wants to see: the open picture, and the first `count` of those that pass its filters."""

    key: str = ""
    order: Literal["doubt", "score", "count", "name"] = "doubt"
    filter: Literal["all", "found", "not-found", "unsure", "marked"] = "all"
    name: str = ""
    count: Annotated[int, Meta(ge=0)] = 60
    seen: int = -1  # the version that the tab has of this view


class Overview:
    """A session at one moment. With a `cache`, only pictures that have changed are judged again."""

    def __init__(self, session: TeachingSession, cache: VerdictCache | None = None) -> None:
        self._session, self._cache, worker = session, {} if cache is None else cache, session.worker
        self._version = worker.version  # read first, so that a later change is never missed
        self._phase, self._round, self.standing = worker.phase, worker.round, session.standing
        self._taught = self._round.taught
        self._threshold = session.threshold(self._taught) if self._taught else 0.0

    def guesses(self, shot: Shot) -> Guesses:
        """The newest foci of a picture, unless its file has changed since."""
        guesses = self._session.worker.guesses.get(shot, _UNSEARCHED)
        return guesses if guesses.stamp == self.standing.listing.stamps.get(shot.file) else _UNSEARCHED

    def verdict(self, shot: Shot) -> Verdict:
        """The objects in a picture, and the questions about it."""
        guesses, marks, known = self.guesses(shot), self.standing.usable.get(shot), self._cache.get(shot)
        if known is None or known[0] is not guesses or known[1:3] != (marks, self._threshold):
            known = self._cache[shot] = (
                guesses,
                marks,
                self._threshold,
                judge(guesses.foci, marks, self._threshold),
            )
        return known[3]

    def ranked(self, view: ViewRequest) -> list[Shot]:
        """The pictures that pass the view's filters, in its order."""
        name = folded(view.name)
        shots = [shot for shot in self.standing.shots if not name or name in folded(shot.file)]
        shots = list(filter(self._filter(view.filter), shots))
        if view.order == "count":
            return sorted(shots, key=lambda shot: -self.verdict(shot).total)
        if view.order == "name" or not self._taught:
            return shots

        def rank(shot: Shot) -> tuple[int, float]:
            verdict = self.verdict(shot)
            if not verdict.questions:
                return 3 if self.guesses(shot).problem else 1 + (shot in self.standing.usable), 0
            return 0, verdict.doubt if view.order == "doubt" else -verdict.questions.score.max()

        return sorted(shots, key=rank)

    def as_json(self, view: ViewRequest, saver: TargetSaver) -> dict[str, Any]:
        """All that the page shows."""
        session, lesson, shots = self._session, self.standing.lesson, self.ranked(view)
        try:
            opened = session.catalog.shot(view.key)
        except InputError:  # none was chosen yet, or a bookmark names one of another day
            opened = next(iter([*shots[:1], *self.standing.shots[:1], *self.standing.missing]), Shot(""))
        session.worker.shown = shots[:_MOST_SEARCHED_FIRST]
        before, after = self._neighbors(opened, shots, view.order == "name" or not self._taught)
        return {
            "version": self._version,
            "folder": session.catalog.root,
            "open": self._opened(opened),  # first, since it brings that picture up to date
            "phase": self._phase,
            "round": self._round.number if self._taught else 0,
            "problem": "" if self._phase == "learning" else self._round.problem,  # it may be mended by now
            "rotate": lesson.rotate,
            "mirror": lesson.mirror,
            "target": self._target(saver),
            **self._totals(),
            "notices": self._notices(),
            "notes": [*session.notes, *self.standing.listing.left_out],
            "listed": len(shots),
            "cards": [self._card(shot, _MOST_ON_CARD) for shot in shots[: view.count]],
            "before": before and before.key,
            "after": after and after.key,
        }

    def _is_searched(self, shot: Shot) -> bool:
        """Whether the present target would change nothing more in a picture."""
        marks = self.standing.usable.get(shot)
        return self.guesses(shot).round == self._round.number or bool(marks and marks.complete)

    def _filter(self, name: str) -> Callable[[Shot], bool]:
        def is_empty(shot: Shot) -> bool:
            is_known = self.guesses(shot).size is not None or shot in self.standing.usable
            return is_known and not self.verdict(shot).total

        tests: dict[str, Callable[[Shot], bool]] = {
            "all": lambda shot: True,
            "found": lambda shot: self.verdict(shot).total > 0,
            "not-found": is_empty,
            "unsure": lambda shot: self.verdict(shot).is_unsure,
            "marked": lambda shot: shot in self.standing.lesson.marks,
        }
        return tests[name]

    def _neighbors(self, opened: Shot, shots: list[Shot], by_name: bool) -> tuple[Shot | None, Shot | None]:
        """The listed pictures before and after one in the order of the names, even if it is not listed."""
        places = {file: place for place, file in enumerate(self.standing.listing.stamps)} if by_name else {}
        own = places.get(opened.file, -1), opened.frame or 0
        placed = [((places[shot.file], shot.frame or 0), shot) for shot in shots if by_name]
        return (
            next((shot for place, shot in reversed(placed) if place < own), None),
            next((shot for place, shot in placed if place > own), None),
        )

    def _target(self, saver: TargetSaver) -> dict[str, Any] | None:
        if self._taught is None:
            return None
        return {
            "threshold": self._threshold,
            "ownThreshold": self._taught.own_threshold,
            "lowestThreshold": self._taught.lowest_threshold,
            "isOwnThreshold": self.standing.lesson.min_score is None,
            "quality": self._taught.target.quality,
            "qualities": [one.f1 for one in self._session.worker.qualities[-_MOST_QUALITIES:]],
            "advice": self._taught.target.advice,
            "file": saver.status(),
        }

    def _totals(self) -> dict[str, Any]:
        shots, marked = self.standing.shots, self.standing.usable.values()
        verdicts = [self.verdict(shot) for shot in shots]
        objects = Counter[int]()
        for verdict in verdicts:
            objects.update(verdict.counts)
        boxes = Counter(one.class_id for marks in marked for one in marks.boxes)
        return {
            "classes": [
                {"id": class_id, "name": name, "boxes": boxes[class_id], "objects": objects[class_id]}
                for class_id, name in self.standing.lesson.classes.items()
            ],
            "totals": {
                "pictures": len(shots),
                "searched": sum(map(self._is_searched, shots)),
                "found": sum(verdict.total > 0 for verdict in verdicts),
                "objects": objects.total(),
                "boxes": boxes.total(),
                "rejected": sum(len(marks.rejected) for marks in marked),
                "complete": sum(marks.complete for marks in marked),
                "unfinished": sum(not marks.complete for marks in marked),
                "ignored": sum(len(marks.ignored) for marks in marked),
                "imported": sum(marks.imported for marks in marked),
                "unusable": len(self.standing.missing) + len(self.standing.changed),
                "unreadable": sum(bool(self.guesses(shot).problem) for shot in shots),
                "leavesOut": bool(self.standing.listing.left_out),
                "frames": sum(shot.frame is not None for shot in shots),
            },
        }

    def _notices(self) -> list[dict[str, Any]]:
        """Marks that teach nothing at present, each with a picture to open if there is one."""
        notices: list[dict[str, Any]] = []
        if missing := list(dict.fromkeys(shot.file for shot in self.standing.missing)):
            text = (
                f"Marked, but no longer in the folder: {listed(missing, 3)}. Put back, the marks count again."
            )
            notices.append({"text": text, "key": None})
        if changed := self.standing.changed:
            text = (
                f"Changed since it was marked, and not learned from: {listed([x.title for x in changed], 3)}."
            )
            notices.append({"text": text, "key": changed[0].key})
        skipped = self._taught.skipped if self._taught else {}
        for shot in [shot for shot in skipped if shot in self.standing.usable][:3]:
            notices.append({"text": f"Not learned from: {skipped[shot]}", "key": shot.key})
        return notices

    def _card(self, shot: Shot, most_foci: int | None) -> dict[str, Any]:
        guesses, verdict = self.guesses(shot), self.verdict(shot)
        marks = self.standing.lesson.marks.get(shot)
        shown = marks or Marks((0, 0))
        return {
            "key": shot.key,
            "name": shot.file,
            "frame": shot.frame,
            "stamp": self.standing.listing.stamps.get(shot.file, ""),
            "size": marks.size if marks else guesses.size,
            "boxes": [{"box": box, "classId": class_id} for box, class_id in shown.boxes],
            "rejected": shown.rejected,
            "ignored": shown.ignored,
            "complete": shown.complete,
            "changed": marks is not None and shot not in self.standing.usable,
            "found": self._foci(verdict.found[:most_foci]),
            "count": verdict.total if guesses.size or marks else None,
            "unsure": verdict.is_unsure,
            "asks": len(verdict.questions) > 0,
            "current": self._is_searched(shot) and self._phase != "learning",
            "problem": guesses.problem,
        }

    def _opened(self, shot: Shot) -> dict[str, Any]:
        session = self._session
        try:
            picture = session.picture(shot)
            if shot in self.standing.lesson.marks:
                self.standing.lesson.marks[shot].check_size(picture.size, shot.title)
            session.worker.search_now(shot, picture.stamp)
            details = {
                "size": picture.size,
                "stamp": picture.stamp,
                "modes": list(picture.scene.planes),
                "length": None if shot.frame is None else session.catalog.length(shot.file),
                "questions": self._foci(self.verdict(shot).questions),
            }
        except VocusError as error:
            details = {"size": None, "modes": [], "length": None, "questions": [], "problem": str(error)}
        return self._card(shot, None) | details

    def _foci(self, foci: Regions) -> list[dict[str, Any]]:
        rows = zip(
            ((foci.xyxy * 4).round() / 4).tolist(), foci.score.tolist(), foci.label.tolist(), strict=True
        )
        return [{"box": box, "score": round(score, 4), "classId": int(label)} for box, score, label in rows]
