import numpy as np
import pytest
from PIL import Image

import vocus


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Write a file in a fresh working folder: text, bytes, or else a 200×100 image."""
    (tmp_path / "set").mkdir()
    monkeypatch.chdir(tmp_path / "set")

    def write(name, content=None, **options):
        path = tmp_path / "set" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None or isinstance(content, np.ndarray):
            Image.fromarray(np.zeros((100, 200), np.uint8) if content is None else content).save(
                path, **options
            )
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read():
    """Boxes by image name. The warnings must hold the words in `warns`, one each, and there are no others."""

    def boxes(path, label=None, warns=(), **options):
        notes = []
        examples = vocus.read_examples(path, label, warn=notes.append, **options)
        assert len(notes) == len(warns), notes
        assert all(words in note for words, note in zip(warns, notes, strict=True)), notes
        return {example.name: example.boxes.tolist() for example in examples}

    return boxes
