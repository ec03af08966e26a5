import shutil
from pathlib import Path

import pytest

import vocus
from vocus.attentive.loading import load_classifier
from vocus.demo.scenes import scenes
from vocus.errors import FileError, InputError


@pytest.fixture
def eyes():
    return Path(pytest.importorskip("cv2").data.haarcascades, "haarcascade_eye.xml")


def test_a_cascade_is_known_by_its_content_and_takes_settings(eyes, tmp_path):
    path = shutil.copy(eyes, tmp_path / "eyes.json")
    assert load_classifier(path, stages=3, crop=None) == vocus.Cascade.load(path).with_settings(stages=3)


def test_an_option_of_another_kind_is_refused(eyes):
    with pytest.raises(InputError, match="is a cascade, which takes no classes"):
        load_classifier(eyes, classes=["eye"])


@pytest.mark.parametrize("name", ["ball.xml", "models/ball.XML", "models/yolo.pt", "ball", "a/b/c", ""])
def test_a_mistyped_file_is_not_taken_for_a_model_name(name):
    with pytest.raises(FileError, match="no such file"):
        load_classifier(name)


@pytest.mark.parametrize("content", [b"", b"[1]", b'{"format": 3}', b"\x80\x04\x95", b"[" * 10**5])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "thing").write_bytes(content)
    with pytest.raises(FileError, match="thing: this is not a classifier"):
        load_classifier(tmp_path / "thing")


def test_a_target_is_told_apart(tmp_path):
    vocus.learn(scenes(1), method="paper").save(tmp_path / "ball.json")
    with pytest.raises(FileError, match="a target, not a classifier"):
        load_classifier(tmp_path / "ball.json")
