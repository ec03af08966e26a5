import shlex

import pytest

import vocus


@pytest.mark.parametrize(("method", "fixture"), [("neural", "network"), ("appearance", "offline")])
def test_the_demo_finds_the_ball_and_its_commands_work(
    command, tmp_path, monkeypatch, request, method, fixture
):
    request.getfixturevalue(fixture)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "vocus-demo").mkdir()
    (tmp_path / "vocus-demo" / "ball.json").write_text("mine")
    ran = command("demo")
    assert (tmp_path / "vocus-demo" / "ball.json").read_text() == "mine"
    assert "photos 100% 100%" in " ".join(ran.out.split())
    assert len(list((tmp_path / "vocus-demo-2" / "found").iterdir())) == 12
    steps = [
        shlex.split(line)[1:]
        for line in ran.out.splitlines()
        if line.startswith("  vocus") and "-demo" in line
    ]
    assert [command(*step).status for step in steps] == [0, 0, 0]
    assert vocus.Target.load("ball.json") == vocus.Target.load("vocus-demo-2/ball.json")
    assert vocus.Target.load("ball.json").method_name == method
    assert ("left out" in ran.err) == (fixture == "offline")


def test_a_named_folder_must_be_empty(command, tmp_path):
    (tmp_path / "mine.txt").touch()
    assert "--force" in command("demo", "-o", tmp_path).err


def test_force_replaces_nothing_that_no_demo_wrote(command, tmp_path):
    (tmp_path / "test.json").write_text("mine")
    assert "not from an earlier demo" in command("demo", "-o", tmp_path, "--force").err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
