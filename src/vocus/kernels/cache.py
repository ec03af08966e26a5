"""The disk cache of compiled kernels, which takes the place of Numba's own.

Each kernel and signature has one file, named by its fingerprint and checked by a CRC. There is no index
that two processes could fight over. A missing or damaged file only means compiling again, and a folder
that can't be written, or a full disk, only means that the result is not kept.
"""

import os
import pickle
import uuid
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.environment import Environment
from numba.core.runtime import _nrt_python
from numba.core.sigutils import normalize_signature
from numba.misc.appdirs import user_cache_dir

from vocus.kernels.fingerprint import fingerprint


def cache_folders() -> list[Path]:
    """Where kernels are looked for. They are saved in the first of these that can be written."""
    if config.CACHE_DIR:
        return [Path(config.CACHE_DIR, "vocus")]
    return [Path(__file__).with_name("__pycache__"), Path(user_cache_dir("vocus", appauthor=False))]


def was_compiled(name: str) -> bool:
    """Whether some version of the kernel with this name is in the cache."""
    return any(any(folder.glob(f"{name}-*.kernel")) for folder in cache_folders())


class KernelCache(NullCache):  # type: ignore[misc]
    """Loads and saves the machine code of one kernel, when Numba's dispatcher asks."""

    def __init__(self, kernel: Any) -> None:
        self._kernel = kernel

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature):
            with suppress(OSError):
                data = path.read_bytes()
                if data[:4] == _checksum(path, data[4:]):
                    _offer_runtime()
                    return CompileResult._rebuild(context, *pickle.loads(data[4:]))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses of this process, as of a large array
            return
        data = serialize.dumps(_to_run(result))
        for path in self._paths(signature):
            partial = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(_checksum(path, data) + data)
                os.replace(partial, path)
                return
            except OSError:
                with suppress(OSError):
                    partial.unlink()

    def _paths(self, signature: Any) -> list[Path]:
        arguments = tuple(normalize_signature(signature)[0])
        name = f"{self._kernel.py_func.__name__}-{fingerprint(self._kernel, arguments)}.kernel"
        return [folder / name for folder in cache_folders()]


def _to_run(result: Any) -> tuple[Any, ...]:
    """The arguments of `CompileResult._rebuild`, without what only a compiler needs and is slow to load."""
    (name, kind, (machine_code, _)), *details, environments = result._reduce()
    # Nothing links to a cached kernel, so in the place of its LLVM code it is enough to name its entry.
    entry = llvm.parse_assembly(f'@"{result.fndesc.llvm_cpython_wrapper_name}" = global i8 0').as_bitcode()
    return (name, kind, (machine_code, entry)), *details, list(map(_without_module, environments))


def _without_module(environment: Any) -> Any:
    """Only its constants are used. Loading it with its globals would import their module, even SciPy."""
    bare = Environment(vars(config))
    bare.consts[:], bare.env_name = environment.consts, environment.env_name
    return bare


@cache
def _offer_runtime() -> None:
    """Name the C functions that finished code calls. Numba's own set-up would also compile for 0.3 s."""
    for name, address in _nrt_python.c_helpers.items():
        llvm.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


def _checksum(path: Path, data: bytes) -> bytes:
    return zlib.crc32(data, zlib.crc32(path.name.encode())).to_bytes(4, "little")
