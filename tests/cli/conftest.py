from typing import NamedTuple

import pytest

from vocus.cli.main import run
from vocus.demo.scenes import scenes
from vocus.demo.tour import save_examples


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def command(capsys):
    """Run a command line in this process."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Ran(status, *capsys.readouterr())

    return call


@pytest.fixture(scope="session")
def desks():
    return scenes(7, shape=(240, 320), size=(30, 40), clutter=15)


@pytest.fixture(scope="session")
def taught(desks, tmp_path_factory):
    """A folder with teach.json, test.json, their images, and the target ball.json."""
    folder = tmp_path_factory.mktemp("taught")
    save_examples(desks[3:], folder / "test")
    assert (
        run(
            [
                "learn",
                str(save_examples(desks[:3], folder / "teach")),
                "-o",
                str(folder / "ball.json"),
                "--method",
                "appearance",
            ]
        )
        == 0
    )
    return folder
