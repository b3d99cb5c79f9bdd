"""Use every core. Decoders and runtimes release the GIL, so threads are enough."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from keras_leaf.console import with_progress

HUGE_PIXELS = 50_000_000
_huge = threading.RLock()


def core_count() -> int:
    return os.process_cpu_count() or 1


def turn_for(pixels: int) -> AbstractContextManager[Any]:
    """Work on huge pictures takes turns, so that its memory does not grow with the cores."""
    return _huge if pixels > HUGE_PIXELS else nullcontext()


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item], description: str
) -> Iterator[Result]:
    """Yield results in order, with a progress bar. Only a few are held at a time."""
    if len(items) == 1:
        return map(work, items)
    return with_progress(in_threads(work, items), description, len(items))


def in_threads[Item, Result](work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    with ThreadPoolExecutor(core_count()) as pool:
        yield from pool.map(work, items, buffersize=4 * core_count())
