"""A labelled photo, and the split that its folder puts it in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any
from unicodedata import normalize

from keras_leaf.data.photos import read_bytes

SPLIT_OF_FOLDER = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


@dataclass(frozen=True, slots=True)
class Sample:
    file: str  # below the data folder
    path: Path
    split: str | None = None
    label: str = ""  # the photo's class, which splits keep in proportion
    annotation: Any = None  # whatever else the task's reader knows
    embedded: Callable[[], bytes] | None = None  # a copy inside the label file is what the labeller saw, so it wins
    hash: str = ""
    fingerprint: str = ""
    group: str = ""
    mirror: int = 0  # which of the eight symmetries of the square to train on

    def photo_bytes(self) -> bytes:
        return self.embedded() if self.embedded else read_bytes(self.path)


def split_in(path: PurePath) -> str | None:
    """The split that one of a relative path's folders names."""
    return next((SPLIT_OF_FOLDER[name] for name in map(str.lower, path.parts[:-1]) if name in SPLIT_OF_FOLDER), None)


def name_key(name: str) -> str:
    """Class names that differ only by case, spaces or underscores are one class."""
    return re.sub(r"[\s_]+", " ", normalize("NFC", name).casefold()).strip()
