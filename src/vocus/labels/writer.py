"""What a format provides in order to write data sets."""

from collections.abc import Sequence
from pathlib import Path

from vocus.core.regions import Regions

MODEL_LABELLED = "Model-labelled by vocus"


class Writer:
    """Writes the labels of the images in `folder / image_folder`, and at the end the file `index`."""

    image_folder: str
    index: str

    def __init__(self, folder: Path, labels: Sequence[str]) -> None:
        self.folder, self.labels = folder, labels

    def add(self, file: str, size: tuple[int, int], regions: Regions, ignored: Regions) -> None:
        """Write one image's labels. `size` is its width and height, within which the regions lie.

        The `ignored` ones are neither object nor background. A format that has no such thing omits them.
        """
        raise NotImplementedError

    def close(self) -> None:
        """Write `index`."""
        raise NotImplementedError
