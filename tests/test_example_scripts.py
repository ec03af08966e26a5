"""The scripts in examples/ run, and report what the generated scenes hold."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import vocus
from vocus.core.boxes import iou
from vocus.demo.rooms import room
from vocus.demo.scenes import scene, scenes
from vocus.io.images import write_image

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        return runpy.run_path(str(EXAMPLES / script), run_name="__main__")

    return run


def test_the_camera_loop_says_where_the_ball_is(run, capsys):
    vocus.learn(scenes(5), method="appearance").save("ball.json")
    shown = scene(50)
    write_image("frames/1.png", shown.image)
    write_image("frames/2.png", scene(51, count=0).image)
    run("camera_loop.py", "ball.json", "frames")
    first, second = capsys.readouterr().out.splitlines()
    assert float(first.split()[-1]) == pytest.approx(shown.boxes[0, ::2].mean() / 320 - 1, abs=0.03)
    assert second.endswith("no ball")


def test_the_own_classifier_keeps_the_three_balls(run):
    found = run("own_classifier.py")["found"]
    assert len(found) == 3
    assert (iou(scene(50, count=3).boxes, found.xyxy).max(1) > 0.5).all()
    assert vocus.read_image("found.jpg").shape == (480, 640, 3)


def test_the_scan_script_places_the_chair(run, capsys):
    run("scan_positions.py")
    x, y = map(float, re.search(r"chair at x (\S+) y (\S+)", capsys.readouterr().out).groups())
    assert (x, y) == pytest.approx(tuple(room(seed=20, crates=2).chairs[0, :2]), abs=0.4)
