"""The guides' command lines run, in order, on a small stand-in for the demo's folder."""

import re
import shlex
from pathlib import Path

import pytest

import vocus
from vocus.cli.main import run
from vocus.demo.scenes import scenes
from vocus.demo.tour import save_examples

GUIDES = ["counting.md", "data-sets.md"]


@pytest.mark.parametrize("guide", GUIDES)
def test_the_commands_of_a_guide_run(guide, tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs" / guide).read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("vocus.top_down.learn.DEFAULT_METHOD", "appearance")  # quick, and offline
    desks = scenes(6, shape=(240, 320), size=(30, 40), clutter=15)
    save_examples(desks[:3], Path("vocus-demo/teach"))
    save_examples(desks[3:], Path("vocus-demo/test"))
    vocus.learn(desks[:3], method="appearance").save("vocus-demo/ball.json")
    lines = re.findall(r"^    vocus (.*)", page, re.MULTILINE)
    assert lines
    for line in lines:
        assert run(shlex.split(line)) == 0, line
