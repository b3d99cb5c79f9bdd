"""Read a folder for each class, split already or not."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from unicodedata import normalize

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.photo_files import photos_among
from keras_leaf.data.samples import Sample, name_key, split_in, split_named
from keras_leaf.errors import InputError
from keras_leaf.files import walk


def read_class_folders(folder: Path) -> list[Sample]:
    paths = photos_among(walk(folder))
    variants = {path.parent.parent for path in paths}
    if {"color", "grayscale"} <= {variant.name for variant in variants}:  # PlantVillage has each photo three times
        paths = [path for path in paths if path.parent.parent.name == "color"]
    if not paths:
        raise InputError(f"{folder}: no photos found. Put them in a folder for each class.")
    files = [path.relative_to(folder) for path in paths]
    folders = [[part for part in file.parts[:-1] if not split_named(part)] for file in files]
    wrappers = _wrapper_depth(files, folders)
    spelling: dict[str, str] = {}
    samples, loose = [], []
    for path, file, parts in zip(paths, files, folders, strict=True):
        if names := parts[wrappers:]:
            label = spelling.setdefault(name_key(names[0]), normalize("NFC", names[0]).strip())
            samples.append(Sample(file.as_posix(), path, split_in(file), label))
        else:
            loose.append(file.as_posix())
    if not samples:
        raise InputError(f"{folder}: its photos are in no class folder. Put them in a folder for each class.")
    if loose:
        say(f"Left out {counted(len(loose), 'photo')} in no class folder: {some_of(loose)}.")
    return samples


def _wrapper_depth(files: Sequence[Path], folders: Sequence[list[str]]) -> int:
    """How many folders hold nothing but the data set, as after unzipping. `folders` lack those of the splits."""
    depth = 0
    split = next((place for place, part in enumerate(files[-1].parts[:-1]) if split_named(part)), None)
    while len({parts[depth] for parts in folders if len(parts) > depth}) == 1:
        if split is not None and depth >= split and depth + 1 in map(len, folders):
            return split  # a folder in a split that holds photos: there is one class
        depth += 1
    if any(len(parts) > depth for parts in folders):
        return depth
    # There is one class: the folder after the split's, or else the last that holds all its photos.
    return max(0, min(map(len, filter(None, folders)), default=0) - 1 if split is None else min(split, depth - 1))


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
