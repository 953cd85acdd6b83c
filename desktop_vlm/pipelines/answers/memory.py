"""What the answers of one loaded model share, so that a follow-up repeats neither work nor an offer."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

_REMEMBERED = 256  # results

T = TypeVar("T")


class Memory:
    """It is never written to disk."""

    def __init__(self) -> None:
        self.offered: set[str] = set()
        self._results: OrderedDict[Hashable, object] = OrderedDict()
        self._lock = threading.Lock()

    def recall(self, key: Hashable, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
                return cast(T, self._results[key])
        result = compute()
        with self._lock:
            self._results[key] = result
            if len(self._results) > _REMEMBERED:
                self._results.popitem(last=False)
        return result
