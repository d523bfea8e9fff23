"""Results kept in memory, so that equal settings are computed once."""

import copy
import functools
import threading
from collections.abc import Callable, Hashable
from contextlib import nullcontext
from typing import Any, Concatenate, ParamSpec, TypeVar
from weakref import WeakValueDictionary

import cloudpickle
from cachetools import LRUCache

from lsm_core.work import one_blas_thread

Value = TypeVar("Value")
Arguments = ParamSpec("Arguments")


class Memo:
    """Holds up to ``budget`` bytes of results, and forgets the least recently used.

    Threads that want the same key wait for the first one. If it fails or is cancelled, the next
    takes over.
    """

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self._values: LRUCache = LRUCache(budget, getsizeof=lambda entry: entry[1])
        self._turns: WeakValueDictionary[Hashable, Any] = WeakValueDictionary()
        self._lock = threading.Lock()

    def get(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._lock:
            turn = self._turns.setdefault(key, threading.Lock())
        with turn:
            if (value := self.peek(key)) is None:
                with one_blas_thread:
                    value = compute()
                size = min(_bytes_in(value), self.budget)
                with self._lock:
                    self._values[key] = value, size
            return value

    def copy_of(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """As ``get``, for what reaches users: their edits must not alter later results."""
        return copy.deepcopy(self.get(key, compute))

    def peek(self, key: Hashable) -> Any:
        """The value if it is at hand, else None."""
        with self._lock:
            return self._values.get(key, (None,))[0]


class cached_property(functools.cached_property[Value]):
    """Without Python 3.11's lock, which is shared by all instances and would queue our threads."""

    def __init__(self, method: Callable[[Any], Value]) -> None:
        super().__init__(method)
        self.lock = nullcontext()


def remembered(
    method: Callable[Concatenate[Any, Arguments], Value],
) -> Callable[Concatenate[Any, Arguments], Value]:
    """Keep a method's small results in ``self.memo``, under ``self.key`` and the arguments."""

    @functools.wraps(method)
    def recall(self: Any, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        key = self.key, method.__qualname__, repr((args, kwargs))
        return self.memo.copy_of(key, lambda: method(self, *args, **kwargs))

    return recall


def _bytes_in(value: object) -> int:
    arrays: list[Any] = []  # pickle hands large buffers over without copying them
    rest = cloudpickle.dumps(value, protocol=5, buffer_callback=arrays.append)
    return len(rest) + sum(memoryview(array).nbytes for array in arrays)
