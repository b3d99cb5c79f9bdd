"""The formats of label files. To add one, write a module here with a `FORMAT`, and name it in `MODULES`."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pydantic import ValidationError

from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.pairing import Photos
from keras_leaf.errors import InputError
from keras_leaf.files import read_text

# The first to find labels in a file has it. YOLO's text has no mark of its own, so it stays last.
MODULES = ("coco", "labelme", "voc", "cvat", "yolo")


@dataclass
class DataFolder:
    root: Path
    files: list[Path]  # below the root
    photos: Photos
    _results: dict[object, Any] = field(default_factory=dict)

    def once[Result](self, work: Callable[..., Result], *arguments: object) -> Result:
        """`work(self, *arguments)`, kept for the next label file that needs it."""
        if (work, arguments) not in self._results:
            self._results[work, arguments] = work(self, *arguments)
        return self._results[work, arguments]


@dataclass
class LabelFile:
    """A file that may hold labels. It is parsed once, however many formats look at it."""

    path: Path
    folder: DataFolder

    @cached_property
    def json(self) -> Any:
        """None for another program's notes, with a JSON value on each line."""
        try:
            return json.loads(read_text(self.path))
        except json.JSONDecodeError as error:
            has_labels = self.folder.photos.has(self.path.stem) or re.search('"(shapes|annotations)"', error.doc)
            if error.msg == "Extra data" and not has_labels:
                return None
            raise InputError(
                f"{self.path}, line {error.lineno}: not valid JSON ({error.msg}). Save it again."
            ) from None

    @cached_property
    def xml(self) -> ElementTree.Element:
        return ElementTree.fromstring(self.path.read_bytes().lstrip())


@dataclass(frozen=True)
class Format:
    name: str  # for messages
    suffix: str  # in lower case, with its dot
    read: Callable[[LabelFile], list[Labelled]]  # gives nothing for a file that is not of this format


def formats() -> list[Format]:
    return [import_module(f"{__package__}.{module}").FORMAT for module in MODULES]


def read_labels(folder: DataFolder) -> list[Labelled]:
    known, labels = formats(), []
    for file in folder.files:
        if fitting := [own for own in known if own.suffix == file.suffix.lower()]:
            labels += _read(LabelFile(folder.root / file, folder), fitting)
    return labels


def _read(file: LabelFile, fitting: Sequence[Format]) -> list[Labelled]:
    """Readers may let a parser's errors through."""
    try:
        return next(filter(None, (own.read(file) for own in fitting)), [])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][:3]))
        raise InputError(f"{file.path}: {place}: {first['msg']}. Save it again.") from None
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, OverflowError, LookupError) as error:
        raise InputError(f"{file.path}: not a valid label file ({error}). Save it again.") from None
