"""YOLO's text files of boxes or polygons, one for each photo, with the classes' names in a file of their own."""

import re
from dataclasses import dataclass
from pathlib import Path

from keras_leaf.data.outlines.formats import DataFolder, Format, LabelFile
from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.shapes import Shape, Shapes
from keras_leaf.errors import InputError
from keras_leaf.files import read_text
from keras_leaf.recipe import parse_yaml

NAME_LIST = re.compile(r"class(es|_names)\.txt|labels\.txt|.*\.names|.*\.labels|.*\.ya?ml", re.IGNORECASE)
MOST_SHARE = 1.9  # a box may pass the photo's edge, but a larger value is in pixels, or a keypoint's flag


@dataclass(frozen=True)
class NameList:
    source: Path
    names: dict[int, str]
    has_keypoints: bool = False


class YoloShapes(Shapes):
    def borrowed_names(self) -> list[str]:
        return [shape.label for shape in self.shapes]


def read_yolo(source: LabelFile) -> list[Labelled]:
    """A text file counts if it is named after a photo, or is under `labels`."""
    path, folder = source.path, source.folder
    under_labels = "labels" in path.parts[len(folder.root.parts) : -1]
    if NAME_LIST.fullmatch(path.name) or not (under_labels or folder.photos.has(path.stem)):
        return []
    names, lines = folder.once(_list_for, path.parent), [line.split() for line in read_text(path).splitlines()]
    if not (names or under_labels or next(filter(None, lines), ["0"])[0].isdecimal()):  # a note on the photo
        return []
    shapes = [_shape(words, names, f"{path}, line {number}") for number, words in enumerate(lines, 1) if words]
    return [Labelled(YoloShapes(path, shapes, shares=True))]


def _list_for(folder: DataFolder, home: Path) -> NameList | None:
    """The list in the nearest folder above the labels, or else the only one."""
    lists, home = folder.once(_name_lists), home.absolute()
    nearest = ([own for own in lists if own.source.parent == up] for up in (home, *home.parents))
    candidates = next(filter(None, nearest), lists)
    if other := next((own for own in candidates if own.names != candidates[0].names), None):
        raise InputError(f"{home}: {candidates[0].source} and {other.source} name its classes differently. Keep one.")
    return max(candidates, key=lambda own: own.has_keypoints, default=None)


def _name_lists(folder: DataFolder) -> list[NameList]:
    """One split's folder can have its list beside it."""
    root = folder.root.absolute()
    inside = [root / file for file in folder.files if NAME_LIST.fullmatch(file.name)]
    beside = [path for name in ("data.yaml", "classes.txt") if (path := root.parent / name).is_file()]
    return list(filter(None, map(_name_list, inside))) or list(filter(None, map(_name_list, beside)))


def _name_list(path: Path) -> NameList | None:
    text = read_text(path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        return NameList(path, dict(enumerate(map(str.strip, text.rstrip().splitlines()))))
    if not re.search(r"\bnames\W?\s*:", text):  # another program's settings
        return None
    content = parse_yaml(text, path, as_text=True)  # or a class "no" would be False
    try:
        names = content["names"]
        pairs = names.items() if isinstance(names, dict) else enumerate(list.copy(names))
        return NameList(path, {int(i): name.strip() for i, name in pairs}, "kpt_shape" in content)
    except TypeError, ValueError, KeyError, AttributeError:
        raise InputError(f"{path}: 'names' is no list of classes. Write names: [leaf, fruit].") from None


def _shape(words: list[str], names: NameList | None, place: str) -> Shape:
    try:
        index, *values = map(float, words[:5] if names and names.has_keypoints else words)
    except ValueError:
        raise InputError(f"{place}: not a YOLO label. Write a class number, then numbers from 0 to 1.") from None
    if not index.is_integer() or index < 0 or len(values) < 4 or (len(values) > 5 and len(values) % 2):
        raise InputError(f"{place}: not a YOLO label. Write a class number, then a box's 4 numbers or pairs of them.")
    if not all(abs(value) <= MOST_SHARE for value in values):
        raise InputError(f"{place}: YOLO's numbers are shares of the photo, from 0 to 1. Remove or divide the others.")
    if names and not names.names.get(int(index)):
        raise InputError(f"{place}: {names.source} has no class {index:g}. Add its name there.")
    label = names.names[int(index)] if names else f"class {index:g}"
    if len(values) > 5:
        return Shape(label=label, points=list(zip(values[::2], values[1::2], strict=True)))
    x, y, width, height = values[:4]  # a fifth is a model's confidence
    return Shape(
        label=label, points=[(x - width / 2, y - height / 2), (x + width / 2, y + height / 2)], shape_type="box"
    )


FORMAT = Format("YOLO", ".txt", read_yolo)
