"""Label files of the common tools, recognized by their content, to Examples."""

from vocus.labels.reading import read_examples

__all__ = ["read_examples"]
