"""What the page shows of a session, as JSON values."""

from typing import Any, Literal, NamedTuple

from vocus.core.regions import Regions
from vocus.errors import VocusError
from vocus.ui.catalog import Shot
from vocus.ui.marks import SMALLEST, Box, Marks
from vocus.ui.session import Session
from vocus.ui.survey import Finding

Order = Literal["doubt", "score", "marked", "name"]

_MOST_SHOWN_FIRST = 60
_UNSEARCHED = Finding(0)


class Focus(NamedTuple):
    """A place to ask about."""

    box: Box
    score: float


def questions(foci: Regions, marks: Marks | None, min_score: float) -> list[Focus]:
    """What to ask about, best first: unjudged foci that count as found, and an untouched picture's best."""
    scores = foci.score.tolist()
    is_asked = foci.score >= min_score
    if marks is None:
        is_asked[:1] = True
    else:
        is_asked &= ~marks.judged(foci.peak)
    rows = is_asked.nonzero()[0].tolist()
    found = (Focus(foci.xyxy[row].tolist(), scores[row]) for row in rows)
    return [one for one in found if min(one.box[2] - one.box[0], one.box[3] - one.box[1]) > SMALLEST]


class Overview:
    """A session at one moment."""

    def __init__(self, session: Session) -> None:
        self._session, survey = session, session.survey
        self.version = survey.changes  # read first, so that a later change is never missed
        self._is_busy, self._is_teaching, self._taught = survey.is_busy, survey.is_teaching, survey.taught
        self._findings, self._round, self._marked = dict(survey.findings), survey.round, session.marked()
        self._min_score = (self._taught and self._taught.target.min_score) or 0.0

    def as_json(self, opened: Shot | None, order: Order, count: int) -> dict[str, Any]:
        """The totals, the first `count` pictures in this order, and the opened one."""
        session, shots = self._session, self._session.shots()
        listed = self._ranked(shots, order)
        opened = opened or (listed or shots)[0]
        session.shown = [opened, *listed[:_MOST_SHOWN_FIRST]]
        session.survey.hurry(opened)
        return {
            "version": self.version,
            "folder": session.catalog.root,
            "options": session.store.lesson.options,
            "busy": self._is_busy or session.survey.is_busy,
            "teaching": self._is_teaching,
            "round": self._round if self._taught else 0,
            "problem": session.survey.problem,
            "minScore": self._min_score,
            "canUndo": bool(session.store.undoable),
            "canRedo": bool(session.store.redoable),
            "totals": self._totals(shots),
            "listed": len(listed),
            "cards": [self._card(shot) for shot in listed[:count]],
            "open": self._opened(opened),
        }

    def _ranked(self, shots: list[Shot], order: Order) -> list[Shot]:
        if order == "marked":
            return [shot for shot in shots if shot in self._marked]
        if order == "name" or not self._taught:
            return shots

        def rank(shot: Shot) -> tuple[int, float]:
            finding, is_marked = self._findings.get(shot, _UNSEARCHED), shot in self._marked
            score = (
                next((focus.score for focus in self._questions(shot)), None) if is_marked else finding.best
            )
            if score is None:
                return 3 if finding.problem else 1 + is_marked, 0
            return 0, abs(score - self._min_score) if order == "doubt" else -score

        return sorted(shots, key=rank)

    def _questions(self, shot: Shot) -> list[Focus]:
        if not self._taught or shot not in self._findings:
            return []
        return questions(self._findings[shot].foci, self._marked.get(shot), self._min_score)

    def _totals(self, shots: list[Shot]) -> dict[str, int]:
        findings = (self._findings.get(shot, _UNSEARCHED) for shot in shots)
        current = [finding.best for finding in findings if finding.round == self._round and self._taught]
        return {
            "pictures": len(shots),
            "searched": len(current),
            "found": sum(score is not None and score >= self._min_score for score in current),
            "boxes": sum(len(marks.boxes) for marks in self._marked.values()),
            "rejected": sum(len(marks.rejected) for marks in self._marked.values()),
        }

    def _card(self, shot: Shot) -> dict[str, Any]:
        finding, marks = self._findings.get(shot, _UNSEARCHED), self._marked.get(shot)
        return {
            "key": self._session.catalog.key(shot),
            "name": shot.file,
            "frame": shot.frame,
            "size": marks.size if marks else finding.size,
            "boxes": marks.boxes if marks else (),
            "rejected": marks.rejected if marks else (),
            "complete": bool(marks and marks.complete),
            "foci": [focus._asdict() for focus in self._questions(shot)],
            "current": finding.round == self._round and not self._is_teaching,
            "problem": finding.problem if finding.round == self._round else "",
        }

    def _opened(self, shot: Shot) -> dict[str, Any]:
        card, session = self._card(shot), self._session
        try:
            copy = session.opened(shot)[0]
            if shot in self._marked:
                self._marked[shot].check_size(copy.size, shot.file)
            length = None if shot.frame is None else session.catalog.length(shot.file)
            return card | {
                "size": copy.size,
                "modes": list(copy.kept.planes),
                "length": length,
            }
        except VocusError as error:
            return card | {"size": None, "modes": [], "length": None, "problem": str(error)}
