"""`vocus demo`."""

import shlex
from itertools import count
from pathlib import Path
from typing import Annotated

from cyclopts.validators import Number

from vocus.cli.options import Force
from vocus.cli.output import progress_bar, say, show, show_table
from vocus.cli.parameter import Parameter
from vocus.core.files import FOLDER, check_outputs
from vocus.errors import FileError

_TAUGHT, _SEARCHED = 5, 12

_WRITTEN = ("teach", "teach.json", "test", "test.json", "ball.json", "found", "overview.jpg")


def demo(
    folder: Annotated[Path | None, Parameter(name="--output", alias="-o", metavar="DIR")] = None,
    *,
    seed: Annotated[int, Parameter(validator=Number(gte=0))] = 0,
    force: Force = False,
) -> None:
    """See it work on generated scenes. Start here.

    Parameters
    ----------
    folder
        Where the scenes, the target and the pictures go. By default a new folder, vocus-demo.
    seed
        Another seed gives other scenes.
    """
    import vocus
    from vocus.cli.background import rehearsing
    from vocus.demo.network import LEFT_OUT, has_network
    from vocus.demo.scenes import scenes
    from vocus.demo.tour import overview, save_examples
    from vocus.io.images import write_image

    folder = _free_folder(folder, force)
    with rehearsing(["demo"]):
        say(f"Drawing {_TAUGHT + _SEARCHED} cluttered desks, each with one red ball that has a star.")
        drawn = scenes(_TAUGHT + _SEARCHED, seed * (_TAUGHT + _SEARCHED), lookalikes=4)
        taught = vocus.read_examples(save_examples(drawn[:_TAUGHT], folder / "teach"))
        tests = vocus.read_examples(save_examples(drawn[_TAUGHT:], folder / "test"))

        say(f"Learning the ball from {_TAUGHT} of them, and searching the other {_SEARCHED}.")
        with progress_bar() as progress:
            method = None if has_network(progress) else "appearance"
        if method:
            say(f'{LEFT_OUT} The demo uses method="{method}".')
        target = vocus.learn(taught, method=method)
    target.save(folder / "ball.json")
    for _ in vocus.search_all(folder / "test", target, foci=1, draw=folder / "found", force=True):
        pass
    before, after = vocus.evaluate(tests), vocus.evaluate(tests, target)
    hardest = tests[before.names.index(before.worst(1)[0][0]) if before.worst(1) else 0]
    write_image(folder / "overview.jpg", overview(taught[0], hardest.image, target))
    rows = [
        [name, *(f"{result.detection_rate(n):.0%}" for n in (1, 10)), f"{1000 * result.seconds:.1f} ms"]
        for name, result in (("Untaught", before), (f"Taught from {_TAUGHT} photos", after))
    ]
    show()
    show_table(["Is the ball found?", "First focus", "Within ten", "Time per photo"], rows)
    _show_next_steps(folder, f" --method {method}" if method else "")


def _free_folder(asked: Path | None, force: bool) -> Path:
    names = (Path("vocus-demo" if n == 1 else f"vocus-demo-{n}") for n in count(1))
    folder = asked or next(name for name in names if not name.exists() or (force and name.is_dir()))
    check_outputs([folder], FOLDER, force=force)
    taken = [name for name in _WRITTEN if (folder / name).exists()]
    if taken and not (folder / "teach" / "01.jpg").exists():  # the first file of every demo
        raise FileError(
            f"{folder / taken[0]} is not from an earlier demo, and would be replaced. Name a new folder."
        )
    return folder


def _show_next_steps(folder: Path, flags: str) -> None:
    teach, test, labels = (shlex.quote(str(folder / name)) for name in ("teach.json", "test", "test.json"))
    show(f"""
Look at {folder / "overview.jpg"}, and at the pictures in {folder / "found"}.

The same, step by step:
  vocus learn {teach} -o ball.json{flags}
  vocus search {test} --target ball.json --foci 1 --draw found
  vocus evaluate {labels} --target ball.json

With photos of your own, give a label file or the object's corners:
  vocus learn photo.jpg --box X1,Y1,X2,Y2 -o thing.json{flags}
  vocus search photos/ --target thing.json --draw found-things
Or draw the boxes in a browser:
  vocus ui photos/""")
