import pytest

from vocus import ScanOptions
from vocus.cli.main import build_app
from vocus.cli.scan_flags import ScanFlags


def options_of(*words):
    _, bound, _ = build_app().parse_args(["render", "a.pcd", "-o", "out", *words], exit_on_error=False)
    return (bound.kwargs.get("scan") or ScanFlags()).options()


def test_flags_give_the_options_that_keywords_give():
    pytest.importorskip("pydantic")  # once it is loaded, cyclopts checks the defaults' types too
    assert options_of() == ScanOptions()
    words = ("--origin", "-1,2,3", "--heading", "-90", "--depth", "--unit", "0.01", "--ignore-labels", "a,b")
    expected = ScanOptions(origin=(-1, 2, 3), heading=-90, depth=True, unit=0.01, ignore_labels=("a", "b"))
    assert options_of(*words) == expected
