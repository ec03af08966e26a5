from vocus.labels.formats.opencv import read_backgrounds, read_vec

__all__ = ["read_backgrounds", "read_vec"]
