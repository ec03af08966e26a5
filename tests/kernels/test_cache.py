"""The kernel cache, seen from fresh processes that share a folder."""

import os
import shutil
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np
import pytest

from vocus.kernels.cache import cache_folders
from vocus.kernels.fingerprint import fingerprint
from vocus.kernels.jit import kernel

PROGRAM = """
import constants
from vocus.kernels.jit import kernel

@kernel
def scaled(value):
    return value * constants.FACTOR

print(scaled(7), "loaded" if scaled.stats.cache_hits else "compiled")
"""
SOURCE = """
import numpy as np
from vocus.kernels.jit import kernel

STEP, TABLE, UNUSED = 2, np.arange(3), 5

@kernel(inline=True)
def inner(value, offset=1):
    return value * STEP + TABLE[offset]

@kernel
def outer(value):
    "Add ten."
    return inner(value) + 10
"""


def run(folder, factor=3, program=PROGRAM):
    (folder / "constants.py").write_text(f"FACTOR = {factor}")
    (folder / "program.py").write_text(program)
    env = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache")}
    command = [sys.executable, "-B", str(folder / "program.py")]
    return subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout.strip()


def outer_of(source):
    scope = {"__name__": "made"}
    exec(source, scope)
    return scope["outer"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return cache_folders()[0]


def test_a_copy_keeps_its_kernels_until_a_constant_changes(tmp_path):
    (tmp_path / "first").mkdir()
    assert run(tmp_path / "first") == "21 compiled"
    shutil.copytree(tmp_path / "first", tmp_path / "copy", copy_function=shutil.copy)
    assert run(tmp_path / "copy") == "21 loaded"
    assert run(tmp_path / "copy", factor=4) == "28 compiled"


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("= 2,", "= 3,", True),
        ("arange(3)", "arange(1, 4)", True),
        ("offset=1", "offset=2", True),
        ("value * STEP", "value + STEP", True),
        ("inline=True", "inline=False", True),
        ("+ 10", "+ 11", True),
        (", 5", ", 6", False),
        ("Add ten.", "Add 10.", False),
        ("import numpy", "# A comment.\n\nimport numpy", False),
    ],
)
def test_only_what_reaches_the_machine_code_changes_the_fingerprint(old, new, matters):
    before, after = (
        fingerprint(outer_of(text), (numba.int64,)) for text in (SOURCE, SOURCE.replace(old, new))
    )
    assert (before != after) == matters


def test_the_order_of_a_named_tuples_fields_and_bounds_checks_count(monkeypatch):
    outer = outer_of(SOURCE)
    pairs = [NamedTuple("Pair", [(name, int) for name in names])(1, 2) for names in ("xy", "yx")]
    prints = {fingerprint(outer, (numba.typeof(pair),)) for pair in pairs}
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert len(prints | {fingerprint(outer, (numba.typeof(pairs[0]),))}) == 3


def fresh():
    return kernel(lambda values: values[0] + 1)


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-100], lambda data: data[:1000] + bytes(1000) + data[2000:]],
    ids=["emptied", "cut", "zeroed"],
)
def test_a_damaged_file_is_compiled_again_and_replaced(folder, damage):
    fresh()(np.ones(1))
    [file] = folder.iterdir()
    file.write_bytes(damage(file.read_bytes()))
    second, third = fresh(), fresh()
    assert (second(np.ones(1)), third(np.ones(1))) == (2, 2)
    assert (len(second.stats.cache_hits), len(third.stats.cache_hits)) == (0, 1)


def test_loading_a_kernel_imports_none_of_numbas_compiler(tmp_path):
    source = PROGRAM.replace("value * constants.FACTOR", "np.full(3, value).sum()").replace(
        "constants", "sys, numpy as np"
    )
    source += "print('numba.np.arraymath' in sys.modules)"
    assert [run(tmp_path, program=source).split() for _ in range(2)] == [
        ["21", "compiled", "True"],
        ["21", "loaded", "False"],
    ]


def test_a_loaded_kernel_returns_arrays_and_raises_errors_without_the_compiler(tmp_path):
    source = """
import sys, numpy as np
from vocus.kernels.jit import kernel

@kernel
def grown(values, count):
    return np.concatenate((values, np.zeros(count, np.int16))), np.ones(1)

try:
    grown(np.ones(1, np.int16), -1)
except ValueError:
    first, second = grown(np.ones(1, np.int16), 2)
    print(first, first.dtype, second, "numba.np.arrayobj" in sys.modules)
print(kernel(lambda count: np.arange(count).sum())(4) if grown.stats.cache_hits else "")
"""
    assert run(tmp_path, program=source) == "[1 0 0] int16 [1.] True"
    assert run(tmp_path, program=source) == "[1 0 0] int16 [1.] False\n6"  # it can still compile


def test_a_full_disk_stops_nothing_and_leaves_nothing(folder):
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        result = fresh()(np.ones(1))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (result, list(folder.iterdir())) == (2, [])


def test_kernels_load_from_a_later_folder_and_are_saved_in_the_first_that_takes_them(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    folders = [tmp_path / "file" / "blocked", tmp_path / "open"]
    monkeypatch.setattr("vocus.kernels.cache.cache_folders", lambda: folders)
    fresh()(np.ones(1))
    again = fresh()
    assert (again(np.ones(1)), len(again.stats.cache_hits), len(list(folders[1].iterdir()))) == (2, 1, 1)
