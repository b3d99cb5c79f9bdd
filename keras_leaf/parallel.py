"""Use every core. Decoders and runtimes release the GIL, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeVar

from keras_leaf.console import with_progress

Item = TypeVar("Item")
Result = TypeVar("Result")
HUGE_PIXELS = 50_000_000
_huge = threading.RLock()


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def turn_for(pixels: int) -> AbstractContextManager[Any]:
    """Work on huge pictures takes turns, so that its memory does not grow with the cores."""
    return _huge if pixels > HUGE_PIXELS else nullcontext()


def parallel_map(work: Callable[[Item], Result], items: Sequence[Item], description: str) -> Iterator[Result]:
    """Yield results in order, with a progress bar. Only a few are held at a time."""
    if len(items) == 1:
        return map(work, items)
    return with_progress(in_threads(work, items), description, len(items))


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    workers = core_count()
    pool = ThreadPoolExecutor(workers)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 4 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
