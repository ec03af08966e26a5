"""Reading the label files of common tools as examples, and writing data sets."""

from vocus.labels.reading import read_examples

__all__ = ["read_examples"]
