"""Splits that files give: lists of photos, as in VOC's ImageSets or train.txt, and the paths in YOLO's data.yaml."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.samples import Sample, split_named
from keras_leaf.data.tables import ByFile, path_parts
from keras_leaf.errors import InputError
from keras_leaf.files import read_text
from keras_leaf.recipe import parse_yaml

HELD_OUT = ("test", "val")
Place = tuple[str, ...]  # a path below the data folder, as `path_parts` spells it


def with_listed_splits(folder: Path, samples: list[Sample], files: Sequence[Path]) -> list[Sample]:
    """The first of folders, lists and data.yaml to hold a photo out decides. CVAT's lone train.txt splits nothing."""
    in_folders = {sample.split for sample in samples}
    if None not in in_folders and in_folders != {"train"}:
        return samples
    lists = {file: split for file in files if file.suffix.lower() == ".txt" and (split := split_named(file.stem))}
    holds_out = in_folders <= {None, "train"} and set(lists.values()) - {"train"}
    listed = _listed(folder, samples, lists) if holds_out else {}
    described = _described(folder, samples, files)
    if not (listed or described):
        return samples
    placed, unlisted = [], []
    for sample in samples:
        given = [sample.split, listed.get(sample.file), described.get(sample.file)]
        unlisted += [] if any(given) else [sample.file]
        placed.append(replace(sample, split=next((own for own in given if own in HELD_OUT), "train")))
    if unlisted:
        say(f"Took {counted(len(unlisted), 'photo')} in no split's list for training: {some_of(unlisted)}.")
    return placed


def _listed(folder: Path, samples: Sequence[Sample], lists: Mapping[Path, str]) -> dict[str, str]:
    """The split of each photo that the lists name. A line whose folders fit no photo counts by its name alone."""
    lines = [(line.strip(), split) for file, split in lists.items() for line in read_text(folder / file).splitlines()]
    by_path = ByFile((line, (line, split)) for line, split in lines)
    exact = {sample.file: by_path.matches(sample.path) for sample in samples}
    used = {line for matches in exact.values() for line, _ in matches}
    by_name = ByFile((line.replace("\\", "/").rpartition("/")[2], split) for line, split in lines if line not in used)
    found = {}
    for sample in samples:
        if splits := [split for _, split in exact[sample.file]] or by_name.matches(sample.path):
            found[sample.file] = next((own for own in HELD_OUT if own in splits), "train")
    if any(line for line, _ in lines) and not found:
        raise InputError(
            f"{folder / min(lists)}: it names none of the photos. Correct the split lists, or remove them."
        )
    return found


def _described(folder: Path, samples: Sequence[Sample], files: Sequence[Path]) -> dict[str, str]:
    """The split of each photo, by all the YAML files that hold some photos out."""
    found: dict[str, tuple[str, Path]] = {}
    for file in (file for file in files if file.suffix.lower() in (".yaml", ".yml")):
        for photo, split in _described_by(file, folder, samples, files).items():
            if (first := found.setdefault(photo, (split, file)))[0] != split:
                raise InputError(f"{folder / photo}: {first[1]} and {file} put it in different splits. Keep one.")
    return {photo: split for photo, (split, _) in found.items()}


def _described_by(yaml: Path, folder: Path, samples: Sequence[Sample], files: Sequence[Path]) -> dict[str, str]:
    if not (entries := list(_entries(folder / yaml))):
        return {}
    above = {home: _above(home) for home in {sample.file.rpartition("/")[0] for sample in samples}}
    texts = {path_parts(file.as_posix()): file for file in files if file.suffix.lower() == ".txt"}
    known = set(texts).union(*above.values())
    split_at: dict[Place, str] = {}
    for split, entry, parts in entries:
        place = _place(parts, path_parts(yaml.parent.as_posix()), known)
        if place is not None and split_at.get(place) != "train":
            split_at[place] = split
        elif split != "train":
            say(f"{folder / yaml}: its {split} path '{entry}' has no photos of its own, so it is not used.")
    if set(split_at.values()) <= {"train"}:
        return {}
    found = _listed(folder, samples, {file: split_at[place] for place, file in texts.items() if place in split_at})
    for sample in samples:
        if splits := [split_at[place] for place in above[sample.file.rpartition("/")[0]] if place in split_at]:
            found.setdefault(sample.file, splits[0])
    if all(found.get(sample.file) in HELD_OUT for sample in samples):
        say(f"{folder / yaml}: its paths leave no photos to train on, so they are not used.")
        return {}
    return found


def _entries(path: Path) -> Iterator[tuple[str, str, Place]]:
    """Each split's paths, as written and as parts that start with the file's `path`. Training's come first."""
    text = read_text(path)
    is_yolo = all(re.search(rf"\b{key}\W?\s*:", text) for key in ("names", r"(val\w*|test)"))
    if not is_yolo or not isinstance(content := parse_yaml(text, path, as_text=True), dict):
        return  # another program's settings
    for split in ("train", "val", "test"):
        for value in (value for key, value in content.items() if split_named(key) == split):
            for entry in map(str, value if isinstance(value, list) else [value]):
                if entry not in ("", "null", "~"):
                    yield split, entry, path_parts(f"{content.get('path') or '.'}/{entry}")


def _place(parts: Place, home: Place, known: Collection[Place]) -> Place | None:
    """The path's longest end that is beside the YAML or in the data folder: its start is often another machine's."""
    least = 2 if len(parts) > 1 and split_named(parts[-2]) else 1  # test/images is not any folder named images
    ends = (parts[start:] for start in range(max(len(parts) - least + 1, 1)))
    return next((place for end in ends for place in (home + end, end) if place in known), None)


def _above(home: str) -> list[Place]:
    """A folder and those that hold it, the nearest first."""
    parts = path_parts(home)
    return [parts[:depth] for depth in range(len(parts), -1, -1)]
