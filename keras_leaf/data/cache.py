"""Photos decoded once, in a memory-mapped file that later runs reuse."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs

from keras_leaf.files import staging
from keras_leaf.parallel import parallel_map

LAYOUT_VERSION = 2
MAX_BYTES = 20 * 10**9
ABANDONED_AFTER_SECONDS = 24 * 3600


def cache_folder() -> Path:
    return Path(os.environ.get("KERAS_LEAF_CACHE") or platformdirs.user_cache_path("keras_leaf")) / "decoded"


def cached_arrays[Item](
    decode: Callable[[Item], np.ndarray], items: Sequence[Item], key: object, doing: str = "Decoding photos"
) -> list[np.ndarray]:
    """One read-only uint8 array for each item. `key` is all that they depend on: contents and settings."""
    entry = cache_folder() / hashlib.sha256(json.dumps([LAYOUT_VERSION, key]).encode()).hexdigest()[:32]
    if entry.is_dir() and not _is_whole(entry):
        shutil.rmtree(entry, ignore_errors=True)
    if not entry.is_dir():
        _write(entry, decode, items, doing)
        _evict(keep=entry)
    entry.touch()
    shapes = np.load(entry / "shapes.npy")
    pixels = np.asarray(np.memmap(entry / "pixels", np.uint8, "r"))
    pieces = np.split(pixels, np.cumsum(shapes.prod(axis=1))[:-1])
    return [piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True)]


def _is_whole(entry: Path) -> bool:
    with suppress(OSError, ValueError, EOFError):
        return bool(np.load(entry / "shapes.npy").prod(axis=1).sum() == (entry / "pixels").stat().st_size)
    return False


def _write[Item](entry: Path, decode: Callable[[Item], np.ndarray], items: Sequence[Item], doing: str) -> None:
    with staging(entry.parent) as scratch:
        shapes = []
        with (scratch / "pixels").open("wb") as file:
            for array in parallel_map(decode, items, doing):
                file.write(array.tobytes())
                shapes.append(array.shape)
        np.save(scratch / "shapes.npy", np.array(shapes))
        try:
            scratch.rename(entry)
        except OSError:
            if not entry.is_dir():  # otherwise another run has just written the same entry
                raise


def _evict(keep: Path) -> None:
    """Remove the entries used longest ago, and what killed runs left. A run that has one mapped keeps reading it."""
    total = 0
    with suppress(FileNotFoundError):  # another run is tidying too
        for entry in sorted(keep.parent.iterdir(), key=lambda entry: entry.stat().st_mtime, reverse=True):
            if entry.name.startswith("."):
                stale = time.time() - entry.stat().st_mtime > ABANDONED_AFTER_SECONDS
            else:
                total += (entry / "pixels").stat().st_size
                stale = total > MAX_BYTES and entry != keep
            if stale:
                shutil.rmtree(entry, ignore_errors=True)
