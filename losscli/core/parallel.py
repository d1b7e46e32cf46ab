"""Work on a stream in threads, in order and in bounded memory."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakValueDictionary

import pyarrow as pa

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each thread keeps a block in memory, and beyond this many they wait for the reader.
MAX_THREADS = 8

# An entry goes before its pool's threads end. On Python 3.15, a plain weak reference outlives them.
_pools: WeakValueDictionary[threading.Thread, ThreadPoolExecutor] = WeakValueDictionary()


def ordered_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but a few items ahead. Arrow and numpy release the GIL, so threads do help.

    `items` is advanced only by the caller's thread, so no worker waits on a pipe or on another.
    """
    threads = min(pa.cpu_count(), MAX_THREADS)
    pool = _pool(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _pool(threads: int) -> ThreadPoolExecutor:
    """Let the stages of a pipeline share threads, each of which keeps a heap of its own.

    The reference is weak, so the threads end with the last stage.
    """
    return _pools.setdefault(threading.current_thread(), ThreadPoolExecutor(threads))
