"""The result of `detect`: detections, and the places that the classifiers did and did not examine."""

from vocus.core.regions import Regions


class Findings(Regions):
    """The `Regions` that `detect` returns.

    `examined` and `unexamined` hold the foci or tiles, best first, once for each classifier and
    labelled with its name. `unexamined` is empty unless the time budget ran out.
    """

    # Slots keep them apart from the parallel arrays, so results compare and join like any Regions.
    __slots__ = ("examined", "unexamined")
    examined: Regions
    unexamined: Regions

    def __init__(self, found: Regions, examined: Regions, unexamined: Regions) -> None:
        vars(self).update(vars(found))
        self.examined, self.unexamined = examined, unexamined
