"""Keeps the network's maps from one call to the next, for a program that learns again after each answer.

Maps are looked up by a checksum of the network's input (memoization), so none can be stale.
"""

import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager

from vocus.core.cache import MemoryCache
from vocus.kernels.arrays import Array

_in_use: list["KeptMaps"] = []


class KeptMaps:
    """Up to `budget` bytes of maps."""

    def __init__(self, budget: int) -> None:
        self._maps: MemoryCache[Hashable, Array] = MemoryCache(budget, lambda one: one.nbytes)
        self.budget, self._asked = budget, set[Hashable]()

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """All threads keep their maps here within the block. Those that it did not ask for then go."""
        self._asked = set()
        _in_use.append(self)
        try:
            yield
        finally:
            _in_use.remove(self)
            self._maps.keep_only(self._asked.__contains__)

    def fetch(self, key: Hashable, compute: Callable[[], Array]) -> Array:
        """The kept map, or else a new one."""
        self._asked.add(key)
        return self._maps.fetch(key, compute)


def kept_bytes() -> int:
    """The budget of the `KeptMaps` in use. Holding on to its maps elsewhere too costs no memory."""
    return sum(maps.budget for maps in _in_use[-1:])


def kept(network: Hashable, batch: Array, compute: Callable[[], Array]) -> Array:
    """What `compute` makes of a network and its input, unless a `KeptMaps` in use has that already."""
    for maps in _in_use[-1:]:
        return maps.fetch((network, batch.shape, zlib.crc32(batch.data)), compute)
    return compute()
