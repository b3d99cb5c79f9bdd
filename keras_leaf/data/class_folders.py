"""Read a folder for each class, split already or not."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.photos import is_photo
from keras_leaf.data.samples import Sample, name_key, split_in, split_named
from keras_leaf.errors import InputError
from keras_leaf.files import walk


def read_class_folders(folder: Path) -> list[Sample]:
    paths = [path for path in walk(folder) if is_photo(path)]
    variants = {path.parent.parent for path in paths}
    if {"color", "grayscale"} <= {variant.name for variant in variants}:  # PlantVillage has each photo three times
        paths = [path for path in paths if path.parent.parent.name == "color"]
    if not paths:
        raise InputError(f"{folder}: no photos found. Put them in a folder for each class.")
    files = [path.relative_to(folder) for path in paths]
    wrappers = _wrapper_depth(files)
    spelling: dict[str, str] = {}
    samples, loose = [], []
    for path, file in zip(paths, files, strict=True):
        names = [part for part in file.parts[wrappers:-1] if not split_named(part)]
        if names:
            label = spelling.setdefault(name_key(names[0]), normalize("NFC", names[0]).strip())
            samples.append(Sample(file.as_posix(), path, split_in(file), label))
        else:
            loose.append(file.as_posix())
    if not samples:
        raise InputError(f"{folder}: its photos are in no class folder. Put them in a folder for each class.")
    if loose:
        say(f"Left out {counted(len(loose), 'photo')} in no class folder: {some_of(loose)}.")
    return samples


def _wrapper_depth(files: Sequence[Path]) -> int:
    """How many folders hold nothing but the data set, as after unzipping."""
    depth = 0
    while len({file.parts[depth] for file in files}) == 1 and all(len(file.parts) > depth + 2 for file in files):
        depth += 1
    return depth


def match_classes(found: Iterable[str], known: Sequence[str]) -> dict[str, int]:
    """Each found name's index among the known ones. Copies of PlantVillage differ in their punctuation."""

    def letters(name: str) -> str:
        return re.sub(r"[\W_]+", "", name_key(name))

    exact = {name_key(name): index for index, name in enumerate(known)}
    loose = [letters(name) for name in known]
    matched = {}
    for name in found:
        if name_key(name) in exact:
            matched[name] = exact[name_key(name)]
        elif loose.count(letters(name)) == 1:
            matched[name] = loose.index(letters(name))
    return matched
