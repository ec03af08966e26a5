"""`vocus compile`."""

import sys
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Annotated

from vocus.cli.output import say, show
from vocus.cli.parameter import Parameter
from vocus.errors import FileError, InputError


def compile(*features: Annotated[str, Parameter(metavar="FEATURE")]) -> None:
    """Compile the kernels ahead, so that no later run waits for them.

    Run it while building a container, or before a robot's disk becomes read-only. Kernels are compiled for
    this processor, or for the one that NUMBA_CPU_NAME and NUMBA_CPU_FEATURES name. They are kept inside the
    package, or else in the user's cache folder. NUMBA_CACHE_DIR chooses another place.

    Parameters
    ----------
    features
        Some of images, tracking, cascades, scans, rasters and the names of the methods. By default all.
    """
    from vocus.cli.background import rehearsing
    from vocus.cli.rehearsal import rehearsals
    from vocus.kernels.cache import cache_folders

    known = rehearsals()
    if unknown := set(features) - set(known):
        raise InputError(f"there is no feature {min(unknown)!r}. Choose from: {', '.join(known)}.")
    folder = next(filter(_is_writable, cache_folders()), None)
    if folder is None:
        raise FileError(
            f"{cache_folders()[-1]}: kernels can't be saved here. Set NUMBA_CACHE_DIR to a writable folder."
        )
    names = list(features or known)
    with rehearsing(names[:0:-1]):  # from the other end
        for name in names:
            say(f"Preparing: {name}")
            known[name]()
    _save_bytecode()
    show(f"The kernels are in {folder}")


def _save_bytecode() -> None:
    """Some installers write none, and on a read-only disk each run would then parse every module again."""
    import compileall

    used = {
        str(vars(module).get("__file__"))
        for module in list(sys.modules.values())
        if isinstance(module, ModuleType)
    }
    for path in used | set(map(str, Path(__file__).parents[1].rglob("*.py"))):
        compileall.compile_file(path, quiet=2)


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(bytes(1 << 20))  # a full disk still takes empty files
    except OSError:
        return False
    return True
