"""YOLO's text files of boxes or polygons, one for each photo, with the classes' names in a file of their own."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.shapes import Shape, Shapes
from keras_leaf.errors import InputError
from keras_leaf.files import read_text
from keras_leaf.recipe import parse_yaml

NAME_LIST = re.compile(r"classes\.txt|labels\.txt|.*\.names|.*\.labels|.*\.ya?ml", re.IGNORECASE)
MOST_SHARE = 2  # a box may pass the photo's edge, but a larger value is in pixels


@dataclass(frozen=True)
class NameList:
    source: Path
    names: dict[int, str]
    has_keypoints: bool = False


def read_yolo(folder: Path, files: Sequence[Path], photo_stems: Collection[str]) -> Iterator[Labelled]:
    """`files` are those below the folder. A text file counts if it is named after a photo, or is under `labels`."""
    texts = [file for file in files if file.suffix.lower() == ".txt" and not NAME_LIST.fullmatch(file.name)]
    texts = [file for file in texts if file.stem in photo_stems or "labels" in file.parts[:-1]]
    lists = _name_lists(folder, files) if texts else {}
    for file in texts:
        path = folder.absolute() / file
        names = next((lists[up] for up in path.parents if up in lists), None) or next(iter(lists.values()), None)
        lines = [line.split() for line in read_text(path).splitlines()]
        if names or "labels" in file.parts or next(filter(None, lines), ["0"])[0].isdecimal():  # or it is a note
            shapes = [_shape(words, names, f"{folder / file}, line {n}") for n, words in enumerate(lines, 1) if words]
            yield Labelled(Shapes(folder / file, shapes, shares=True))


def _name_lists(folder: Path, files: Sequence[Path]) -> dict[Path, NameList]:
    """By the folder that holds each. One split's folder can have its list beside it."""
    paths = [*(folder.absolute() / file for file in files), folder.absolute().parent / "data.yaml"]
    lists = {}
    for path in paths:
        if not (NAME_LIST.fullmatch(path.name) and path.is_file()):
            continue
        if path.suffix.lower() not in (".yaml", ".yml"):
            lists[path.parent] = NameList(path, dict(enumerate(map(str.strip, read_text(path).strip().splitlines()))))
        elif isinstance(content := parse_yaml(read_text(path), path), dict) and "names" in content:
            names = content["names"]
            try:
                pairs = names.items() if isinstance(names, dict) else enumerate(list.copy(names))
                lists[path.parent] = NameList(path, {int(i): str(name) for i, name in pairs}, "kpt_shape" in content)
            except (TypeError, ValueError):
                raise InputError(f"{path}: 'names' is no list of classes. Write names: [leaf, fruit].") from None
    return lists


def _shape(words: list[str], names: NameList | None, place: str) -> Shape:
    try:
        index, *values = map(float, words[:5] if names and names.has_keypoints else words)
    except ValueError:
        raise InputError(f"{place}: not a YOLO label. Write a class number, then numbers from 0 to 1.") from None
    if not index.is_integer() or index < 0 or len(values) < 4 or (len(values) > 5 and len(values) % 2):
        raise InputError(f"{place}: not a YOLO label. Write a class number, then a box's 4 numbers or pairs of them.")
    if not all(abs(value) <= MOST_SHARE for value in values):
        raise InputError(f"{place}: YOLO's numbers are shares of the photo, from 0 to 1. Divide them by its size.")
    if names and index not in names.names:
        raise InputError(f"{place}: {names.source} has no class {index:g}. Add its name there.")
    label = names.names[int(index)] if names else f"class {index:g}"
    if len(values) > 5:
        return Shape(label=label, points=list(zip(values[::2], values[1::2], strict=True)))
    x, y, width, height = values[:4]  # a fifth is a model's confidence
    return Shape(
        label=label, points=[(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)], shape_type="box"
    )
