"""The layout: a package imports only those before it, no modules form a circle, and no class name repeats."""

import ast
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

import vocus

ROOT = Path(vocus.__file__).parent
ORDER = ["", "kernels", "imaging", "bottom_up", "core", "draw", "top_down", "laser", "cascade", "attentive"]
ORDER += ["finding", "tracking", "evaluation", "io", "ros", "labels", "batch", "demo", "ui", "cli"]
MODULES = sorted(path.relative_to(ROOT) for path in ROOT.rglob("*.py") if path.name != "__main__.py")
PUBLIC = {
    alias.name: f"vocus.{node.module}.{alias.name}"
    for node in ast.parse((ROOT / "__init__.pyi").read_text(encoding="utf-8")).body
    if isinstance(node, ast.ImportFrom) and node.module
    for alias in node.names
}


def imports_of(module):
    """Every imported name, also those inside functions and under TYPE_CHECKING."""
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


@cache
def file_of(name):
    """The module that a dotted name lies in. A public name lies where `__init__.pyi` takes it from."""
    parts = name.split(".")[1:]
    if parts and parts[0] in PUBLIC:
        return file_of(PUBLIC[parts[0]])
    paths = (Path(*parts[:length]) for length in range(len(parts), 0, -1))
    files = (file for path in paths for file in (path.with_suffix(".py"), path / "__init__.py"))
    return next((file for file in files if file in MODULES), Path("__init__.py"))


def test_no_modules_import_each_other_in_a_circle():
    uses = {
        module: {file_of(name) for name in imports_of(module) if name.startswith("vocus.")} - {module}
        for module in MODULES
    }
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        pytest.fail(" imports ".join(map(str, reversed(error.args[1]))))
    assert sorted(order) == MODULES


def test_no_class_name_means_two_things():
    homes = defaultdict(list)
    for module in MODULES:
        for node in ast.parse((ROOT / module).read_text(encoding="utf-8")).body:
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                homes[node.name].append(str(module))
    assert {name: modules for name, modules in homes.items() if len(modules) > 1} == {}
