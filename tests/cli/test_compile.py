"""`vocus compile`: afterwards, other processes find their kernels in the cache."""

import importlib.util
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest

from vocus.cli import background
from vocus.cli.compile import compile
from vocus.errors import VocusError

FEATURES = ("images", "appearance", "tracking", "cascades", "scans", "rasters")

# Other scenes, sizes and options than those that the command uses.
PROGRAM = """
from numba.core import event

import vocus
from vocus.demo.rooms import room
from vocus.demo.scenes import scene, scenes
from vocus.demo.surveys import write_survey

with event.install_recorder("numba:compile") as recorder:
    examples, image = scenes(3, target="sign"), scene(30, shape=(333, 777)).image
    target = vocus.learn(examples, method="appearance")
    vocus.search(image, target, foci=None, min_score=target.min_score)
    vocus.search(vocus.Scene(image, layout="bgr"))
    vocus.detect(image, vocus.train_cascade(examples, stages=1, depth=1), target)
    for tracker in (vocus.Tracker(target), vocus.Tracker.from_box(image, [100, 100, 150, 140])):
        for _ in range(12):
            tracker.update(image)
    write_survey("survey", seed=3, pixel=0.15)
    mapped = vocus.learn(vocus.read_examples("survey/balls.geojson"), method="appearance")
    vocus.count("survey/ortho.tif", mapped)
    scan = room(7, step=0.3).scan
    scan.locate(vocus.search(scan))
print(sorted({one.data["dispatcher"].py_func.__name__ for _, one in recorder.buffer}))
"""


def test_nothing_is_left_to_compile(tmp_path):
    program = f"from vocus.cli.compile import compile; compile(*{FEATURES})"
    assert "The kernels are in" in subprocess.check_output([sys.executable, "-c", program], text=True)
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], text=True, cwd=tmp_path).strip() == "[]"


def test_another_process_compiles_meanwhile_and_ignores_modules_in_the_working_folder(tmp_path, monkeypatch):
    (tmp_path / "numpy.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    monkeypatch.setenv("NUMBA_CACHE_DIR", "kernels")
    monkeypatch.setattr(background, "thread_count", lambda: 2)
    with background.rehearsing(["demo"]):
        pass
    assert list(tmp_path.glob("kernels/vocus/rgb_to_gray_a_b-*"))


def test_only_a_machines_first_search_gets_help(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(background, "thread_count", lambda: 2)
    with background.helping_first_search([None]):
        pass
    assert not list(tmp_path.iterdir())
    targets = [SimpleNamespace(fits_boxes=True)]
    with background.helping_first_search(targets):
        pass
    assert list(tmp_path.glob("vocus/run_layers-*"))
    monkeypatch.setattr(background, "rehearsing", list)
    assert background.helping_first_search(targets) == []


def test_bytecode_is_written_even_where_python_writes_none(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path))
    monkeypatch.setattr("vocus.cli.rehearsal.rehearsals", lambda: {"nothing": list})
    monkeypatch.setattr("vocus.cli.compile.sys", SimpleNamespace(modules={"numba": numba, "blocked": None}))
    compile()
    for file in (numba.__file__, background.__file__):
        assert Path(importlib.util.cache_from_source(file)).is_file()


def test_an_unknown_feature_and_a_folder_that_takes_nothing_are_refused(tmp_path, monkeypatch):
    with pytest.raises(VocusError, match="Choose from: images"):
        compile("imgaes")
    (tmp_path / "file").touch()
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "file"))
    with pytest.raises(VocusError, match="writable folder"):
        compile()


def test_offline_the_neural_method_is_left_out_with_a_word(offline, command):
    ran = command("compile", "neural")
    assert (ran.status, "left out" in ran.err) == (0, True)
