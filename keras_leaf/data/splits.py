"""Put each sample in a split, with no leaf in two."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from keras_leaf.console import counted, say, some_of
from keras_leaf.data.groups import find_groups
from keras_leaf.data.samples import Sample
from keras_leaf.data.split_record import EXCLUDED, read_split
from keras_leaf.errors import InputError
from keras_leaf.recipe import SplitSettings

LEAST_LEFT_TO_TRAIN = 0.5


def assign_splits(
    folder: Path, samples: Sequence[Sample], settings: SplitSettings, learnt: Sequence[Sample] = ()
) -> list[Sample]:
    """Keep the given splits or make new ones. `learnt` is the record of a model that training starts from."""
    reused = read_split(Path(settings.reuse)) if settings.reuse else []
    if settings.renew or settings.leaky or reused:
        samples = [replace(sample, split=None) for sample in samples]
    given = {sample.split for sample in samples}
    if None in given and len(given) > 1:
        stray = next(sample for sample in samples if sample.split is None)
        raise InputError(
            f"{stray.path}: in no train, val or test folder, as other photos are. "
            "Move it into one, or add --set split.renew=true for a new split."
        )
    earlier = [*reused, *learnt]
    groups, earlier_groups = find_groups(folder, samples, earlier, guess=given <= {None, "train"} and not reused)
    samples = [replace(sample, group=group) for sample, group in zip(samples, groups, strict=True)]
    if settings.leaky:
        return _fill(samples, [f"{sample.file}#{sample.mirror}" for sample in samples], settings, ("val", "test"))

    inherited = splits_by_group(replace(old, group=new) for old, new in zip(earlier, earlier_groups, strict=True))
    if reused and not inherited.keys() & set(groups):
        raise InputError(f"{settings.reuse}: it lists none of the photos in {folder}. Check split.reuse.")
    if None in given:
        samples = [replace(sample, split=_most_learnt(inherited[sample.group])) for sample in samples]
        wanted: tuple[str, ...] = ("val", "test")
    else:
        samples = _without_leaks(folder, samples, inherited)
        wanted = () if "val" in given else ("val",) if "test" in given else ("val", "test")
        free = [sample.split == "train" and "train" not in inherited[sample.group] for sample in samples]
        samples = [replace(s, split=None) if is_free else s for s, is_free in zip(samples, free, strict=True)]
    samples = _fill(samples, groups, settings, wanted)
    for split in ("train", "val"):
        if not any(sample.split == split for sample in samples):
            raise InputError(
                f"{folder}: no photos are left for the {split} split, as there are only "
                f"{counted(len(set(groups)), 'group')} of different leaves. Add photos, or --set split.renew=true."
            )
    return samples


def splits_by_group(samples: Iterable[Sample]) -> defaultdict[str, set[str | None]]:
    splits: defaultdict[str, set[str | None]] = defaultdict(set)
    for sample in samples:
        splits[sample.group].add(sample.split)
    return splits


def _most_learnt(splits: set[str | None]) -> str | None:
    return next((split for split in ("train", "val", "test") if split in splits), None)


def _without_leaks(folder: Path, samples: list[Sample], inherited: dict[str, set[str | None]]) -> list[Sample]:
    """Where given splits share a leaf, the test split keeps it, or else the validation split."""
    splits = splits_by_group(samples)

    def leaks(sample: Sample) -> bool:
        others = splits[sample.group]
        if sample.split == "val":
            return "test" in others or "train" in inherited[sample.group]
        return sample.split == "train" and len(others) > 1

    leaking = [sample for sample in samples if leaks(sample)]
    before = Counter(sample.label for sample in samples if sample.split == "train")
    after = before - Counter(sample.label for sample in leaking if sample.split == "train")
    if after.total() < LEAST_LEFT_TO_TRAIN * before.total() or len(after) < len(before):
        lost = f", and none of {some_of(sorted(before.keys() - after.keys()))}" if len(after) < len(before) else ""
        raise InputError(
            f"{folder}: its splits share leaves or copies of photos. Only {after.total():,} of {before.total():,} "
            f"training photos would be left{lost}. Add --set split.renew=true for a new split by leaf."
        )
    for split, use in (("train", "training"), ("val", "validation")):
        if files := [sample.file for sample in leaking if sample.split == split]:
            say(
                f"Kept {counted(len(files), 'photo')} out of {use}, as another split has a copy or the same leaf: "
                f"{some_of(files)}."
            )
    return [replace(sample, split=EXCLUDED) if leaks(sample) else sample for sample in samples]


def _fill(
    samples: Sequence[Sample], units: Sequence[str], settings: SplitSettings, wanted: Sequence[str]
) -> list[Sample]:
    """Give a split to the samples that have none: class by class, and each unit whole."""
    members: defaultdict[str, list[Sample]] = defaultdict(list)
    have: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    for sample, unit in zip(samples, units, strict=True):
        have[sample.label][sample.split] += 1
        if sample.split is None:
            members[unit].append(sample)
    waiting: defaultdict[str, list[str]] = defaultdict(list)
    rarity = {label: (counts.total(), label) for label, counts in have.items()}
    for unit in sorted(members, key=lambda unit: hashlib.sha256(ascii((settings.seed, unit)).encode()).digest()):
        waiting[min((sample.label for sample in members[unit]), key=rarity.__getitem__)].append(unit)

    chosen: dict[str, str] = {}
    for label in sorted(waiting, key=rarity.__getitem__):
        left = waiting[label]
        for split in wanted:
            target = getattr(settings, split) * have[label].total()
            sizes = [sum(sample.label == label for sample in members[unit]) for unit in left]
            spare = len(left) - (0 if have[label]["train"] else 1)  # every class keeps something to train on
            for index in _pick(sizes, target - have[label][split], spare, need_one=target and not have[label][split]):
                chosen[left[index]] = split
                for sample in members[left[index]]:
                    have[sample.label].update({split: 1, None: -1})
            left = [unit for unit in left if unit not in chosen]
    return [
        replace(sample, split=sample.split or chosen.get(unit, "train"))
        for sample, unit in zip(samples, units, strict=True)
    ]


def _pick(sizes: Sequence[int], missing: float, most: int, need_one: bool) -> list[int]:
    """Take units in order for as long as each brings the total nearer to what is missing."""
    picked: list[int] = []
    for index, size in enumerate(sizes):
        if size < 2 * missing and len(picked) < most:
            picked.append(index)
            missing -= size
    if need_one and not picked and most > 0:
        picked.append(sizes.index(min(sizes)))
    return picked
