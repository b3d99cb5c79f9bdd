"""Choose the photos that a model can fairly be scored on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from keras_leaf.data.copies import content_hash
from keras_leaf.data.groups import find_groups
from keras_leaf.data.samples import Sample, split_named
from keras_leaf.data.splits import splits_by_group
from keras_leaf.errors import InputError, UnreadablePhoto


@dataclass
class HeldOut:
    samples: list[Sample]
    split: str
    left_out: dict[str, int]


def in_folder_split(folder: Path, samples: Sequence[Sample], split: str, record: Sequence[Sample]) -> list[Sample]:
    """Narrow data that has split folders to one of them, unless the model's run split these very files anew."""
    given = {sample.split for sample in samples} - {None}
    folder_split = {sample.file: sample.split for sample in samples}
    resplit = any(old.split == split and folder_split.get(old.file, split) != split for old in record)
    if split == "all" or not given or resplit:
        return list(samples)
    if split not in given:
        other = ", or use --split val" if "val" in given else ""
        raise InputError(f"{folder}: it has no {split} folder. Give the folder of the photos to score{other}.")
    return [sample for sample in samples if sample.split == split]


def recorded_among(samples: Sequence[Sample], record: Sequence[Sample]) -> list[Sample]:
    """Those that are the record's own photos, known by their names and hashes without decoding them."""
    names, hashes = {old.path.name for old in record}, {old.hash for old in record}
    known = []
    for sample in samples:
        with suppress(UnreadablePhoto):
            if sample.path.name in names and (content := content_hash(sample.photo_bytes())) in hashes:
                known.append(replace(sample, hash=content))
    return known


def held_out(
    folder: Path, samples: Sequence[Sample], split: str, record: Sequence[Sample], relatives: Sequence[Sample] = ()
) -> HeldOut:
    """Drop every photo of a leaf that the model learnt from, or was chosen on unless `split` is val.

    Where the data holds most of that split of the model's own run, exactly those photos are scored, so that anyone
    can repeat a figure on their own copy of a data set.
    `relatives` are not scored, but link a leaf's photos to the record.
    """
    if split == "test" and split_named(folder.absolute().name) == "val":
        split = "val"
    groups, old_groups = find_groups(folder, [*samples, *relatives], record)
    past = splits_by_group(replace(old, group=group) for old, group in zip(record, old_groups, strict=True))
    samples = [replace(sample, group=group) for sample, group in zip(samples, groups, strict=False)]
    trained = [sample for sample in samples if "train" in past[sample.group]]
    seen = {"train"} if split == "val" else {"train", "val"}
    fair = [sample for sample in samples if not past[sample.group] & seen]
    left_out = {"trained_on": len(trained), "validated_on": len(samples) - len(fair) - len(trained), "other_split": 0}

    own = {old.hash for old in record if old.split == split}
    repeated = [sample for sample in fair if sample.hash in own]
    one_folder = {sample.split for sample in samples} == {split}
    if not one_folder and 2 * len(repeated) <= len(own):  # a copy that was saved again has other hashes
        repeated = [sample for sample in fair if split in past[sample.group]]
    if not one_folder and own and 2 * len(repeated) > len(own):
        left_out["other_split"], fair = len(fair) - len(repeated), repeated
    if not fair:
        remedy = "Use --split val for a validation score" if left_out["validated_on"] else "Give it other photos"
        raise InputError(f"{folder}: the model was trained or chosen on all of these leaves. {remedy}.")
    return HeldOut(fair, split, left_out)
