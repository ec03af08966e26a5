"""Version 2 of the cascade's and the verifier's files. The samples hold what those of version 1 hold."""

from pathlib import Path

import pytest

import vocus

STORED = Path(__file__).parent.parent / "stored"


@pytest.mark.parametrize(
    ("name", "features"), [("cascade.xml", "sobel-edges-1"), ("verifier.json", "vit-patches-1")]
)
def test_both_versions_give_the_same_classifier(name, features):
    old, new = (STORED / version / name for version in ("v1", "v2"))
    assert (features in old.read_text(), features in new.read_text()) == (False, True)
    assert vocus.load_classifier(old) == vocus.load_classifier(new)
