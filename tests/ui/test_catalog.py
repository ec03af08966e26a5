import numpy as np
import pytest

import vocus
from vocus.cli.main import run
from vocus.demo.rooms import room
from vocus.errors import FileError, InputError
from vocus.ui.catalog import Catalog, Shot


def test_lists_media_in_natural_order(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ["10.JPG", "2.jpg", "._2.jpg", "notes.txt", "sub/room.pcd", "sub/cut.mp4"]:
        (tmp_path / name).touch()
    assert Catalog(tmp_path).listing.shots == [
        Shot("2.jpg"),
        Shot("10.JPG"),
        Shot("sub/cut.mp4", 0),
        Shot("sub/room.pcd"),
    ]


def test_links_count_only_within_the_folder(folder, tmp_path):
    (tmp_path / "other").mkdir()
    outside = (folder / "5.png").rename(tmp_path / "other" / "5.png")
    (folder / "file.png").symlink_to(outside)
    (folder / "tree").symlink_to(outside.parent)
    (folder / "twin.png").symlink_to("0.png")
    catalog = Catalog(folder)
    assert list(catalog.listing.stamps) == ["0.png", "1.png", "2.png", "3.png", "4.png", "twin.png"]
    assert catalog.listing.left_out == ["Links that lead out of the folder are left out: file.png, tree."]

    (folder / "1.png").unlink()
    (folder / "1.png").symlink_to(outside)
    with pytest.raises(FileError, match="no longer in the folder"):
        catalog.source("1.png")


@pytest.mark.parametrize("key", ["", "6", "-1", "KEY-3", "KEY-", "../0.png", "0.png", "9" * 5000])
def test_unknown_keys(folder, key):
    with pytest.raises(InputError, match="no such picture"):
        Catalog(folder).shot(key.replace("KEY", Shot("0.png").key))


def test_a_rendering_stands_only_for_a_scan_in_the_folder(tmp_path):
    np.savetxt(tmp_path / "room.xyz", room(step=1.5).scan.points)
    assert run(["render", str(tmp_path / "room.xyz"), "-o", str(tmp_path / "pictures")]) == 0
    assert isinstance(Catalog(tmp_path).labelled("pictures/room.range.png"), vocus.Scan)
    with pytest.raises(FileError, match="outside this folder"):
        Catalog(tmp_path / "pictures").labelled("room.range.png")


def test_videos_without_their_length_in_the_header(odd_video):
    path, length = odd_video
    catalog = Catalog(path.parent)
    assert catalog.length(path.name) == length
    assert catalog.listing.shots == [Shot(path.name, n) for n in range(length)]


def test_keys_and_fingerprints_outlast_changes_to_the_folder(folder):
    catalog = Catalog(folder)
    listing, fingerprint = catalog.listing, catalog.fingerprint("3.png")
    catalog.rescan()
    assert catalog.listing is listing
    (folder / "3.png").rename(folder / "00.png")
    catalog.rescan()
    assert catalog.files_with([fingerprint]) == {fingerprint: ["00.png"]}
    assert catalog.shot(Shot("4.png").key) == Shot("4.png")
