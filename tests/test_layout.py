"""The import direction: a package uses only those before it, even inside functions."""

import ast
from pathlib import Path

import pytest

import vocus

ROOT = Path(vocus.__file__).parent
ORDER = ["", "kernels", "imaging", "core", "draw", "bottom_up", "top_down", "cascade", "attentive"]
ORDER += ["finding", "tracking", "laser", "evaluation", "io", "ros", "labels", "batch", "demo", "ui", "cli"]
MODULES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py") if path.name != "__main__.py")


def imports_of(module):
    for node in ast.walk(ast.parse((ROOT / module).read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def rank(name):
    if name in vocus.__all__ or name == "vocus":  # the public names come from every package
        return ORDER.index("ui")
    return ORDER.index(name if (ROOT / name).is_dir() else "")


@pytest.mark.parametrize("module", MODULES, ids=str)
def test_a_module_imports_only_from_the_packages_before_it(module):
    names = [name.split(".") for name in imports_of(module)]
    later = [name for name in names if name[0] == "vocus" and rank(name[:2][-1]) > rank(module.parts[0])]
    assert later == []
    assert {"cv2", "scipy"}.isdisjoint(name[0] for name in names)
