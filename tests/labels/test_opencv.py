import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import vocus
from tests.labels.vec_fuzz import ring_patches, vec_bytes
from vocus.errors import FileError
from vocus.labels.formats.opencv import is_info_file, read_info, read_vec

NAME = "мои фото/球 2 1.png"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / NAME).parent.mkdir()
    for name, value in ((NAME, 7), ("b.png", 9)):
        Image.new("L", (40, 30), value).save(tmp_path / name)
    return tmp_path


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "text",
    [
        f"{NAME} 2 1 2 10 20 5 5 4 4\nb.png 0\n",
        f"\ufeff# objects\r\n\r\n{NAME}\t2\t1 2 10 20   5 5 4 4  \r\n\r\nb.png 0",
        f'"{NAME}" 2 1.0 2.0 10 20 5 5 4 4\n./b.png 0\n',
        f"{NAME},2,1,2,10,20,5,5,4,4\nb.png;0\n".replace("/", "\\"),
        f"{NAME} 1 1 2 10 20\nb.png 0\n{NAME} 1 5 5 4 4\n",
    ],
)
def test_info_files_as_people_write_them(folder, text):
    first, second = vocus.read_examples(written(folder / "objects.txt", text))
    assert first.boxes.tolist() == [[1, 2, 11, 22], [5, 5, 9, 9]]
    assert (first.image.max(), second.image.max(), len(second.boxes)) == (7, 9, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("b.png 0\nb.png 2 1 1 5 5", "line 2: expected an image, the number of boxes"),
        ("b.png", "line 1: expected an image"),
        ("b.png 1 1 1 0 5", "line 1: a box is 0×5"),
        ("\n\nc.png 1 1 1 5 5", "line 3: there is no image 'c.png'"),
        ("# nothing\n", "names no image"),
        ("b.png 0".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_info_file_is_named_with_its_line(folder, text, message):
    with pytest.raises(FileError, match=rf"objects\.info.*{message}"):
        read_info(written(folder / "objects.info", text))


@pytest.mark.parametrize("text", ["0 0.5 0.5 0.1 0.1", "b.png", "0 1 0.5 0.5 0.1 0.1", "traffic light"])
def test_other_text_files_are_not_taken_for_info_files(folder, text):
    assert not is_info_file(written(folder / "other.txt", text))


def test_a_background_list_is_relative_to_the_working_directory_or_itself(folder, monkeypatch):
    monkeypatch.chdir(folder)
    listed = written(
        (folder / NAME).with_name("bg.txt"), f"# rooms\nb.png\n\n球 2 1.png\r\n{folder / 'b.png'}\n"
    )
    assert [one.image.max() for one in vocus.read_backgrounds(listed)] == [9, 7, 9]


def test_backgrounds_come_from_folders_too(folder):
    assert sorted(one.image.max() for one in vocus.read_backgrounds(folder)) == [7, 9]


def test_missing_backgrounds_are_named_rather_than_skipped(folder):
    with pytest.raises(FileError, match=r"bg\.txt, line 2: there is no image 'gone\.png'"):
        vocus.read_backgrounds(written(folder / "bg.txt", "b.png\ngone.png\n"))
    with pytest.raises(FileError, match="nowhere"):
        vocus.read_backgrounds(folder / "nowhere")


@pytest.mark.parametrize("window", [(20, 12), (12, 20), (24, 24), (8, 8)])
def test_a_vec_files_shape_shows_in_its_pixels(tmp_path, window):
    patches = ring_patches(12, *window)
    samples = read_vec(written(tmp_path / "a.vec", vec_bytes(patches)))
    assert np.array_equal([one.image for one in samples], patches)
    assert samples[0].boxes.tolist() == [[0, 0, *window]]


def test_a_vec_file_may_promise_more_samples_than_it_has(tmp_path):
    assert len(read_vec(written(tmp_path / "a.vec", vec_bytes(ring_patches(), count=2**31 - 1)))) == 12


@pytest.mark.parametrize(
    ("data", "window", "message"),
    [
        (b"", None, "not a vec file"),
        (struct.pack("<iihh", 5, 2**30, 0, 0), None, "not a vec file"),
        (vec_bytes(ring_patches())[:-9], None, "ends inside sample 12"),
        (vec_bytes(ring_patches().astype(int) * 2), None, "outside 0 to 255"),
        (vec_bytes(ring_patches()), (24, 24), "240 pixels, so they are not 24×24"),
        (vec_bytes(ring_patches()), (12, 20), "are 20×12, not 12×20"),
        (vec_bytes(np.zeros((3, 8, 8))), None, "Give the window"),
    ],
    ids=lambda value: "data" if isinstance(value, bytes) else None,
)
def test_a_bad_vec_file_is_named(tmp_path, data, window, message):
    with pytest.raises(FileError, match=rf"a\.vec.*{message}"):
        read_vec(written(tmp_path / "a.vec", data), window)


def test_damaged_vec_files_never_take_a_kernel_out_of_bounds(request):
    root = request.config.rootpath
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(root / ".pytest_cache/checked")}
    command = [sys.executable, "-W", "error::RuntimeWarning", "-m", "tests.labels.vec_fuzz", "600"]
    run = subprocess.run(command, cwd=root, env=os.environ | checked, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert min(map(int, run.stdout.split())) > 50
