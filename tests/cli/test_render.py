import shutil

import numpy as np
import pytest
from PIL import Image

from vocus import VocusError
from vocus.cli.main import run
from vocus.demo.rooms import room
from vocus.io.clouds import files_behind, read_labelled

SCAN = room(0, step=1).scan


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scans").mkdir()
    np.column_stack([SCAN.points, SCAN.reflectance]).tofile("scans/room.bin")
    return tmp_path


def test_each_mode_is_written_and_nothing_is_replaced_unasked(folder, capsys):
    assert run(["render", "scans/room.bin", "-o", "out"]) == 0
    assert capsys.readouterr().out.split() == ["out/room.range.png", "out/room.reflectance.png"]
    for mode, plane in SCAN.to_scene().planes.items():
        assert np.array_equal(Image.open(f"out/room.{mode}.png"), plane)
    assert run(["render", "scans/room.bin", "-o", "out"]) == 1
    assert "--force" in capsys.readouterr().err


def test_a_doubtful_file_is_skipped_until_its_option_is_set(folder, capsys):
    np.savetxt("scans/site.xyz", SCAN.points - [5000, 0, 0])
    assert run(["render", "scans", "-o", "out"]) == 3
    assert "site.xyz: the scanner's position is unknown" in capsys.readouterr().err
    assert run(["render", "scans/site.xyz", "-o", "out", "--origin", "-5000,0,0"]) == 0


def test_scans_of_one_name_get_pictures_of_their_own(folder):
    shutil.copytree("scans", "more")
    assert run(["render", "scans", "more", "-o", "out", "--force", "--modes", "range"]) == 0
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["room-2.range.png", "room.range.png"]


def test_a_picture_leads_back_to_its_scan_with_its_options(folder):
    run(["render", "scans", "-o", "work/out", "--view", "perspective"])
    scene = read_labelled(folder / "work/out/room.range.png").to_scene()
    assert np.array_equal(scene.planes["reflectance"], Image.open("work/out/room.reflectance.png"))
    assert [file.resolve() for file in files_behind("work/out/room.range.png")] == [folder / "scans/room.bin"]
    assert files_behind("scans/room.bin") == []
    shutil.rmtree("scans")
    with pytest.raises(VocusError, match=r"room\.bin, which is missing"):
        read_labelled("work/out/room.range.png")
