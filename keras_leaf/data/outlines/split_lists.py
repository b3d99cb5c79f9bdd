"""Splits that are given as lists of photos: VOC's ImageSets, and YOLO's train.txt and val.txt."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.samples import Sample, split_named
from keras_leaf.data.tables import ByFile
from keras_leaf.errors import InputError
from keras_leaf.files import read_text


def with_listed_splits(folder: Path, samples: list[Sample], files: Sequence[Path]) -> list[Sample]:
    """Split folders go first. A training list alone, as CVAT writes for everything, splits nothing."""
    lists = [file for file in files if file.suffix.lower() == ".txt" and split_named(file.stem)]
    if any(sample.split for sample in samples) or {split_named(file.stem) for file in lists} <= {"train"}:
        return samples
    lines = [(line.strip(), split_named(file.stem)) for file in lists for line in read_text(folder / file).splitlines()]
    by_path = ByFile(lines)
    by_name = ByFile((line.replace("\\", "/").rpartition("/")[2], split) for line, split in lines)
    placed, unlisted = [], []
    for sample in samples:
        splits = set(by_path.matches(sample.path) or by_name.matches(sample.path))
        unlisted += [] if splits else [sample.file]
        placed.append(replace(sample, split=next((own for own in ("test", "val") if own in splits), "train")))
    if len(unlisted) == len(samples):
        raise InputError(f"{folder / lists[0]}: it names none of the photos. Correct the split lists, or remove them.")
    if unlisted:
        say(f"Took {counted(len(unlisted), 'photo')} in no split's list for training: {some_of(unlisted)}.")
    return placed
