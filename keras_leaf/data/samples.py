"""A labelled photo, and the split that its folder puts it in."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any
from unicodedata import normalize

from keras_leaf.data.photos import read_bytes

# "train", "Validation", "test_set", "val2017", "train_masks": but not a class such as "test strip".
CONTENTS = r"set|data|images?|imgs?|photos|masks?|labels?|annotations?|\d{4}"
SPLIT_FOLDER = re.compile(rf"(({CONTENTS})[ _-])?(?P<split>train|val|test)(ing|id|idation)?([ _-]?({CONTENTS}))?")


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


def split_named(folder: str) -> str | None:
    return match["split"] if (match := SPLIT_FOLDER.fullmatch(folder.strip().lower())) else None


def split_in(path: PurePath) -> str | None:
    """The split that one of a relative path's folders names."""
    return next(filter(None, map(split_named, path.parts[:-1])), None)


def name_key(name: str) -> str:
    """Class names that differ only by case, spaces or underscores are one class."""
    return re.sub(r"[\s_]+", " ", normalize("NFC", name).casefold()).strip()
