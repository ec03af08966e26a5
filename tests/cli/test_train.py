import json

import numpy as np
import pytest
from PIL import Image

from tests.cascade.training.made import ground, rings, tally
from tests.labels.vec_fuzz import ring_patches, vec_bytes
from vocus import Cascade
from vocus.cli import train as command
from vocus.cli.main import run

QUICK = ["--positives", "400", "--negatives", "300", "--features", "200"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Rings with an info file, and backgrounds with their list, under names that OpenCV cannot open."""
    monkeypatch.chdir(tmp_path)
    for name in ("環 rings", "фон"):
        (tmp_path / name).mkdir()
    lines = []
    for number, example in enumerate(rings()):
        Image.fromarray(example.image).save(f"環 rings/photo {number}.png")
        Image.fromarray(ground(np.random.default_rng(number))).save(f"фон/wall {number}.png")
        x1, y1, x2, y2 = example.boxes[0].round().astype(int)
        lines.append(f"環 rings/photo {number}.png 1 {x1} {y1} {x2 - x1} {y2 - y1}")
    (tmp_path / "rings.info").write_text("\n".join(lines), "utf-8")
    (tmp_path / "bg.txt").write_text("\n".join(f"фон/wall {n}.png" for n in range(12)), "utf-8")
    return tmp_path


def test_opencvs_files_train_a_cascade_whatever_their_paths_hold(folder, capsys):
    assert run(["train", "rings.info", "--background", "bg.txt", "-o", "new dir/ring é.xml", *QUICK]) == 0
    cascade, (out, err) = Cascade.load("new dir/ring é.xml"), capsys.readouterr()
    assert tally(cascade, rings(10, seed=1))[0] == 10
    assert len(out.splitlines()) == 2 + len(cascade.stages)
    assert "held-back" in out
    assert "the backgrounds ran out" in err
    assert [path.name for path in (folder / "new dir").iterdir()] == ["ring é.xml"]


def test_a_vec_file_brings_its_window_and_options_reach_the_model(folder, capsys):
    (folder / "rings.vec").write_bytes(vec_bytes(ring_patches()))
    options = ["--stages", "2", "--depth", "1", "--upright", "--label", "ring", "--json", *QUICK]
    assert run(["train", "rings.vec", "--background", "фон", "-o", "ring.xml", *options]) == 0
    cascade = Cascade.load("ring.xml")
    assert (cascade.window, cascade.label, set(cascade.stages.tree_sizes)) == ((20, 12), "ring", {1})
    assert not cascade.stages.tilted.any()
    assert [json.loads(line)["stage"] for line in capsys.readouterr().out.splitlines()] == [1, 2]


def test_an_interrupted_run_leaves_a_cascade_and_the_same_command_goes_on(folder, capsys, monkeypatch):
    def interrupt(line):
        if line.split()[0] == "2":
            raise KeyboardInterrupt

    arguments = ["train", "rings.info", "--window", "16x16", "--edges", "--force", *QUICK, "-o"]
    earlier = '<?xml version="1.0"?><opencv_storage>an earlier cascade</opencv_storage>'
    (folder / "ring.xml").write_text(earlier)
    with monkeypatch.context() as patch:
        patch.setattr(command, "show", interrupt)
        assert run([*arguments, "ring.xml"]) == 130
    assert "ring.partial.xml holds the stages so far" in capsys.readouterr().err
    assert (folder / "ring.xml").read_text() == earlier
    partial = Cascade.load("ring.partial.xml")
    assert (len(partial.stages), partial.edge_threshold) == (2, 100)
    assert run([*arguments, "ring.xml"]) == run([*arguments, "unbroken.xml"]) == 0
    assert "Resuming after stage 2" in capsys.readouterr().err
    assert (folder / "ring.xml").read_bytes() == (folder / "unbroken.xml").read_bytes()
    assert not (folder / "ring.partial.xml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["rings.info", "-o", "bg.txt/ring.xml"], "cannot write in"),
        (["rings.info", "-o", "bg.txt"], "bg.txt holds something other than a cascade"),
        (["rings.info", "-o", "rings.info", "--force"], "also an input"),
        (["rings.info", "-o", "фон"], "is a folder"),
        (["gone.info", "-o", "ring.xml"], "gone.info"),
        (["rings.info", "-o", "ring.xml", "--background", "walls"], "walls"),
        (["rings.info", "-o", "ring.xml", "--window", "24.5,24"], "whole pixels"),
        (["rings.info", "-o", "ring.xml", "--hit-rate", "99"], "hit_rate must be"),
    ],
)
def test_inputs_and_output_are_checked_before_any_work(folder, capsys, arguments, message):
    assert run(["train", *arguments]) == 1
    out, err = capsys.readouterr()
    assert message in err
    assert not out
    assert not list(folder.glob("*.xml"))


@pytest.mark.parametrize("name", ["teach/01.jpg", "test.json", "ball.json"])
def test_a_cascade_replaces_no_photo_labels_or_target_even_by_force(command, taught, name):
    before = (taught / name).read_bytes()
    ran = command("train", taught / "teach.json", "--stages", 1, "-o", taught / name, "--force")
    assert (ran.status, (taught / name).read_bytes()) == (1, before)
