"""A cache with a budget of memory, for passes that visit the same items again and again."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class MemoryCache(Generic[Key, Value]):
    """Keeps the first values that fit into `budget` bytes, as measured by `size`. Safe across threads.

    It never drops a value to make room. A pass over more items than fit would otherwise push out each
    one just before it is needed again.
    """

    def __init__(self, budget: int, size: Callable[[Value], int]) -> None:
        self.room, self._size = budget, size
        self._kept: dict[Key, tuple[Value, int]] = {}
        self._lock = threading.Lock()

    def get(self, key: Key) -> Value | None:
        """The value, if it was kept."""
        entry = self._kept.get(key)
        return None if entry is None else entry[0]

    def put(self, key: Key, value: Value) -> Value:
        """Keep the value in place of the key's last one if there is room, and return it."""
        size = self._size(value)
        with self._lock:
            self.room += self._kept.pop(key, (value, 0))[1]
            if size <= self.room:
                self.room -= size
                self._kept[key] = value, size
        return value

    def fetch(self, key: Key, compute: Callable[[], Value]) -> Value:
        """The kept value, or else a new one from `compute`."""
        value = self.get(key)
        return self.put(key, compute()) if value is None else value

    def keep_only(self, wanted: Callable[[Key], bool]) -> None:
        """Free the room of all other keys."""
        with self._lock:
            for key in [key for key in self._kept if not wanted(key)]:
                self.room += self._kept.pop(key)[1]
