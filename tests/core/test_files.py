import io
import os

import pytest
from PIL import ExifTags, Image

from vocus.core.files import CASCADE, FOLDER, PICTURE, RESULTS, TARGET, ExistingOutputError, check_outputs
from vocus.errors import FileError
from vocus.io.images import write_image


def jpeg():
    Image.new("RGB", (8, 8)).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


CONTENTS = {
    b'\xef\xbb\xbf{\n "format": "vocus-target", "version": 1}': TARGET,
    b'<?xml version="1.0"?>\n<opencv_storage>': CASCADE,
    b'{"format":"vocus-agreement"}': CASCADE,
    b'{"source": "a.jpg", "frame": 0}': RESULTS,
    b"source,frame,time,label,score,x1": RESULTS,
    b'[\n{"image_id": 1}]': RESULTS,
    b"[1] width.jpg\n   1  ball  score 1.000": RESULTS,
    b"photos/1.jpg\nphotos/2.jpg\n": RESULTS,
    b'{"images": []}': None,
    b'[{"id": 1, "annotations": []}]': None,
    b"<annotation>": None,
    b"file,x1,y1,x2,y2\n": None,
    b"name;left;top;right;bottom\na.jpg;1;2;30;40": None,
    b"a.jpg 1 10 10 20 20": None,
    b"0 .5 .5 .1 .1\r\n": None,
    jpeg(): None,
}


@pytest.mark.parametrize("kind", [TARGET, CASCADE, RESULTS], ids=lambda kind: kind.name)
@pytest.mark.parametrize("content", CONTENTS, ids=range(len(CONTENTS)))
def test_force_replaces_only_a_file_of_the_same_kind(tmp_path, content, kind):
    (path := tmp_path / "out").write_bytes(content)
    if CONTENTS[content] is kind:
        check_outputs([path], kind, force=True)
        with pytest.raises(ExistingOutputError, match="--force"):
            check_outputs([path], kind, force=False)
    else:
        with pytest.raises(FileError, match="something other than"):
            check_outputs([path], kind, force=True)


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_an_input_is_known_under_any_name(tmp_path, link):
    (photo := tmp_path / "a.jpg").write_bytes(jpeg())
    link(photo, tmp_path / "b.jpg")
    with pytest.raises(FileError, match="also an input"):
        check_outputs([tmp_path / "b.jpg"], PICTURE, force=True, inputs=["absent", photo])
    with pytest.raises(FileError, match="holds the input"):
        check_outputs([tmp_path], FOLDER, force=True, inputs=[photo])


def test_what_cannot_be_written_is_refused_and_what_holds_nothing_is_not(tmp_path):
    (tmp_path / "empty").touch()
    check_outputs([tmp_path / "empty", tmp_path / "new/deep/a", os.devnull], RESULTS, force=False)
    with pytest.raises(FileError, match="cannot write in"):
        check_outputs([tmp_path / "empty/a"], RESULTS, force=False)
    with pytest.raises(FileError, match="is a folder"):
        check_outputs([tmp_path], RESULTS, force=True)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_force_replaces_a_drawing_but_never_a_cameras_photo(tmp_path, name):
    path, picture, tags = tmp_path / name, Image.new("RGB", (8, 8)), Image.Exif()
    write_image(path, picture)
    check_outputs([path], PICTURE, force=True)
    tags[ExifTags.Base.Model] = "a camera"
    picture.save(path, exif=tags)
    with pytest.raises(FileError, match="other than a picture that vocus drew"):
        check_outputs([path], PICTURE, force=True)
