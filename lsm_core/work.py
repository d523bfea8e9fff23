"""Run independent tasks side by side: on this machine's cores, or on a Dask cluster.

Progress, cancellation and the cluster are set for a ``with`` block, so that the science
between the caller and the tasks need not pass them along.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from itertools import count
from typing import Any, TypeVar

from lsm_core.errors import InputError

Item = TypeVar("Item")
Progress = Callable[[str, int, int], None]
"""Called with a step's name, the number of its tasks that are done, and their total."""

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1

_pool = ThreadPoolExecutor(max(1, CORES - 1), "lsm")  # the caller is the last worker
_progress: ContextVar[Progress | None] = ContextVar("progress", default=None)
_cancel: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)
_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


reporting_to = partial(_setting, _progress)
"""``with reporting_to(progress):`` tells ``progress`` how each named step is getting on."""

cancelled_by = partial(_setting, _cancel)
"""``with cancelled_by(event):`` raises CancelledError at the next task once the event is set."""


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Send blocks of the grid to a Dask cluster, whose workers must see the same files."""
    from dask.distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from error
    with client, _setting(_client, client):
        yield


class _OneBlasThread(ContextDecorator):
    """Holds matrix libraries to one thread for as long as any of our work is running.

    Our tasks fill the cores already, and threads that wait for each other on full cores make a
    fit many times slower. It also keeps sums the same on any number of cores.
    """

    def __init__(self) -> None:
        self._users, self._lock = 0, threading.Lock()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


one_blas_thread = _OneBlasThread()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401 (SciPy loads a second copy beside NumPy's)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@one_blas_thread
def for_each(
    task: Callable[[Item], Any],
    items: Iterable[Item],
    step: str = "",
    *,
    keep: Callable[[Item, Any], Any] = lambda item, result: result,
    portable: bool = False,
) -> list[Any]:
    """Return ``keep(item, task(item))`` for each item, in order.

    ``keep`` runs in this process as each task ends, so it can store a large result and
    return nothing. A ``portable`` task can be pickled, and goes to the cluster if there is one.
    """
    items = list(items)
    progress, cancel, done = _progress.get() if step else None, _cancel.get(), count(1)

    def finish(result_of: Callable[[Item], Any], item: Item) -> Any:
        if cancel and cancel.is_set():
            raise CancelledError
        kept = keep(item, result_of(item))
        if progress:
            progress(step, next(done), len(items))
        return kept

    if progress:
        progress(step, 0, len(items))
    if portable and (client := _client.get()):
        remote = client.map(task, items, pure=False)
        return [finish(lambda _: remote.pop(0).result(), item) for item in items]
    return _share_out([partial(finish, task, item) for item in items])


def _share_out(jobs: list[Callable[[], Any]]) -> list[Any]:
    """The caller takes every job that no thread has begun, so nested calls cannot deadlock."""
    futures = [_pool.submit(copy_context().run, job) for job in jobs]
    try:
        own = {i: jobs[i]() for i, future in enumerate(futures) if future.cancel()}
        return [own[i] if i in own else future.result() for i, future in enumerate(futures)]
    finally:
        wait([future for future in futures if not future.cancel()])
