"""Whether the default method's pretrained network can be had, for what must also work offline."""

from vocus.core.progress import Progress, silent
from vocus.errors import FileError
from vocus.top_down.neural.pretrained import weights_file

LEFT_OUT = 'The pretrained network cannot be downloaded, so method="neural" is left out.'


def has_network(progress: Progress = silent) -> bool:
    """Whether it is in the cache, to which this downloads it if need be."""
    try:
        weights_file(progress)
    except FileError:
        return False
    return True
