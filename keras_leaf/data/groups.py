"""Which photos belong together: those of one leaf, and copies."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from keras_leaf.console import counted, say
from keras_leaf.data.class_folders import match_classes
from keras_leaf.data.copies import lookalike_pairs
from keras_leaf.data.names import name_keys, original_name, serial_run
from keras_leaf.data.samples import Sample, name_key, split_named
from keras_leaf.data.tables import ByFile, read_table
from keras_leaf.errors import InputError
from keras_leaf.files import read_text


def find_groups(
    folder: Path, samples: Sequence[Sample], earlier: Sequence[Sample] = (), guess: bool = False
) -> tuple[list[str], list[str]]:
    """A group's name for each sample, and for each photo of an earlier split.

    `guess` also joins neighbours in PlantVillage's numbering. That is prudent when making a split, but no proof of a
    leak in someone else's.
    """
    keys = []
    for sample, leaves in zip(samples, _recorded_leaves(folder, samples), strict=True):
        run = serial_run(sample.file, name_key(sample.label)) if guess and not leaves else None
        keys.append([*leaves, *name_keys(sample.file, name_key(sample.label)), *filter(None, [run])])
    keys += [[f"earlier {sample.group}", *name_keys(sample.file, name_key(sample.label))] for sample in earlier]
    everything = [*samples, *earlier]
    chains = [[sample.hash, sample.fingerprint, *own] for sample, own in zip(everything, keys, strict=True)]
    prints = sorted({sample.fingerprint for sample in everything} - {""})
    chains += [[prints[first], prints[second]] for first, second in lookalike_pairs(prints)]
    root = _joined(chains)
    names: dict[str, str] = {}
    for content in sorted(sample.hash for sample in everything):
        names.setdefault(root[content], content)
    groups = [names[root[sample.hash]] for sample in everything]
    return groups[: len(samples)], groups[len(samples) :]


def _joined(chains: Iterable[list[str]]) -> dict[str, str]:
    """Union-find: keys in one chain get one root."""
    parent: dict[str, str] = {}

    def find(key: str) -> str:
        while parent.setdefault(key, key) != key:
            parent[key] = parent[parent[key]]
            key = parent[key]
        return key

    for first, *others in chains:
        root = find(first)
        for other in filter(None, others):
            parent[find(other)] = root
    return {key: find(key) for key in parent}


def _recorded_leaves(folder: Path, samples: Sequence[Sample]) -> list[list[str]]:
    leaves: list[list[str]] = [[] for _ in samples]
    folder = folder.absolute()
    below = defaultdict(list)  # a record applies to the photos below the folder that holds it
    for place, sample in enumerate(samples):
        below[sample.file.rpartition("/")[0]].append(place)
    scopes: defaultdict[Path, list[int]] = defaultdict(list)
    for home, places in below.items():
        for holder in (Path(home), *Path(home).parents):
            scopes[folder / holder] += places
    everything = list(range(len(samples)))
    tables = scopes | ({folder.parent: everything} if split_named(folder.name) else {})
    maps = scopes | dict.fromkeys(folder.parents[:2], everything)
    for name, holders, add in (("groups.csv", tables, _add_from_table), ("leaf-map.json", maps, _add_from_leaf_map)):
        for holder, places in holders.items():
            if (holder / name).is_file():
                add(holder / name, [samples[place] for place in places], [leaves[place] for place in places])
    return leaves


def _add_from_table(table: Path, samples: Sequence[Sample], leaves: list[list[str]]) -> None:
    rows = read_table(table, ["file", "group"])
    groups = ByFile((row["file"], name_key(row["group"])) for row in rows if row["group"])
    missing = 0
    for sample, own in zip(samples, leaves, strict=True):
        found = groups.matches(sample.path)
        own += [f"group {group}" for group in found]
        missing += not found
    if missing == len(samples):
        raise InputError(f"{table}: its 'file' column names none of the photos. Write names such as {samples[0].file}.")
    if missing:
        say(f"{table} gives no group to {counted(missing, 'photo')}.")


def _add_from_leaf_map(path: Path, samples: Sequence[Sample], leaves: list[list[str]]) -> None:
    try:
        leaf_map = {name: [entry.split(":::") for entry in own] for name, own in json.loads(read_text(path)).items()}
    except ValueError, AttributeError, TypeError:
        raise InputError(f"{path}: not PlantVillage's leaf map. Download it again, or remove it.") from None
    classes = sorted({entry[0] for entries in leaf_map.values() for entry in entries})
    class_of = match_classes({sample.label for sample in samples}, classes)
    for sample, own in zip(samples, leaves, strict=True):
        name = (original_name(sample.file) or "").replace("com.g_tgs_fl", "com.g_fl")  # the map's word for target spot
        entries = leaf_map.get(name, [])
        if sample.label in class_of:  # one name can stand for leaves of several crops
            entries = [entry for entry in entries if entry[0] == classes[class_of[sample.label]]]
        own += ["leaf " + "/".join(entry) for entry in entries]
