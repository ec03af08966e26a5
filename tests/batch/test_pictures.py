import os

import numpy as np
import pytest
from PIL import Image

import vocus
from vocus.errors import FileError
from vocus.io.images import write_image


def files_in(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def test_inputs_with_one_name_get_a_picture_each(tmp_path, desks):
    names = ["a/x.png", "b/x.png", "b/x.bmp", "b/x.bmp.jpg"]
    for name, desk in zip(names, desks, strict=False):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        Image.fromarray(desk.image).save(tmp_path / name)
    list(vocus.search_all([tmp_path / "a", tmp_path / "b" / "*"], draw=tmp_path / "out"))
    drawn = files_in(tmp_path / "out")
    assert {"a/x.png", "b/x.bmp.jpg", "b/x.png"} < set(drawn)
    assert len(set(drawn.values())) == 4


def test_each_page_gets_a_picture(tmp_path, desks):
    first, *others = (Image.fromarray(desk.image) for desk in desks[:3])
    first.save(tmp_path / "stack.tif", save_all=True, append_images=others)
    list(vocus.search_all(tmp_path, draw=tmp_path / "out"))
    assert len(set(files_in(tmp_path / "out").values())) == 3


@pytest.mark.parametrize("through_link", [False, True])
def test_no_picture_replaces_an_input_even_by_force(photos, through_link):
    before, folder = files_in(photos), photos
    if through_link:
        os.symlink(photos, folder := photos.with_name("link"))
    with pytest.raises(FileError, match="also an input"):
        vocus.search_all(photos, draw=folder, force=True)
    assert files_in(photos) == before


def test_earlier_pictures_are_replaced_only_by_force_and_are_never_searched(photos):
    list(vocus.search_all(photos, foci=1, draw=photos / "found"))
    before = files_in(photos / "found")
    with pytest.raises(FileError, match="already exists"):
        vocus.search_all(photos, foci=5, draw=photos / "found")
    assert files_in(photos / "found") == before
    assert len(list(vocus.search_all(photos, foci=5, draw=photos / "found", force=True))) == 6
    assert files_in(photos / "found") != before


def test_saved_maps_are_those_of_the_scene(tmp_path, desks, ball):
    write_image(tmp_path / "desk.png", desks[3].image)
    (result,) = vocus.search_all(tmp_path / "desk.png", ball, maps=tmp_path / "maps")
    folder, scene = tmp_path / "maps" / "desk.png.maps", vocus.Scene(desks[3].image)
    with np.load(folder / "maps.npz") as saved:
        assert set(saved) == {*scene.maps, "saliency", "bottom_up", "excitation", "inhibition"}
        assert np.array_equal(saved["red"], scene.maps["red"])
    x, y = result.regions.peak[0].astype(int)
    assert vocus.read_image(folder / "saliency.png")[y, x, 0] > 240


def test_inputs_in_the_folder_for_pictures_are_not_passed_over_unnoticed(tmp_path, desks):
    for name in ("a.jpg", "holiday/b.jpg"):
        write_image(tmp_path / name, desks[0].image)
    with pytest.raises(FileError, match=r"b\.jpg lies in the folder for pictures"):
        vocus.search_all(tmp_path, draw=tmp_path / "holiday")


def test_an_annotated_video_keeps_the_shape_of_its_pixels(desks, tmp_path):
    av = pytest.importorskip("av")
    with av.open(str(tmp_path / "wide.mp4"), "w") as video:
        stream = video.add_stream("libx264", 25, {"x264-params": "sar=4/3"}, width=160, height=120)
        video.mux([*stream.encode(av.VideoFrame.from_ndarray(desks[0].image.copy())), *stream.encode(None)])
    list(vocus.search_all(tmp_path / "wide.mp4", draw=tmp_path / "out"))
    with av.open(str(tmp_path / "out" / "wide.mp4")) as drawn:
        assert float(drawn.streams.video[0].sample_aspect_ratio) == pytest.approx(4 / 3)


def test_force_spares_the_color_images_of_a_folder_of_depth_images(tmp_path):
    write_image(tmp_path / "rgb" / "7.png", np.zeros((40, 60, 3), np.uint8))
    (tmp_path / "depth").mkdir()
    Image.fromarray(np.full((40, 60), 2000, np.uint16)).save(tmp_path / "depth" / "7.png")
    scan = vocus.ScanOptions(color=tmp_path / "rgb")
    with pytest.raises(FileError, match="is also an input"):
        list(vocus.search_all(tmp_path / "depth", scan=scan, draw=tmp_path / "rgb", force=True))
