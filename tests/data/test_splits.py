import shutil
import uuid
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from keras_leaf.data.class_folders import match_classes, read_class_folders
from keras_leaf.data.copies import identify
from keras_leaf.data.groups import find_groups
from keras_leaf.data.held_out import held_out
from keras_leaf.data.mirrors import mirrored, with_mirrors
from keras_leaf.data.photos import load_photo
from keras_leaf.data.samples import Sample, split_named
from keras_leaf.data.split_record import write_split
from keras_leaf.data.splits import assign_splits, splits_by_group
from keras_leaf.errors import InputError
from keras_leaf.recipe import SplitSettings
from tests.helpers import leaf, save, save_json


def fake(folder, file, label="a", split=None):
    return Sample(file, folder / file, split, label, hash=f"hash of {file}")


def with_leaves(folder, leaves):
    """Samples from (class, leaf, split) triples, with their groups.csv."""
    samples = [fake(folder, f"{number}.jpg", label, split) for number, (label, _, split) in enumerate(leaves)]
    lines = [f"{sample.file},{own[1]}" for sample, own in zip(samples, leaves, strict=True)]
    (folder / "groups.csv").write_text("\n".join(["file,group", *lines]))
    return samples


def placing(samples):
    return {sample.file: sample.split for sample in samples}


def test_an_even_data_set_is_split_80_10_10_in_each_class(tmp_path):
    samples = [
        fake(tmp_path, f"{label}{n}.jpg", label) for label, count in (("a", 100), ("b", 30)) for n in range(count)
    ]
    counts = Counter((sample.label, sample.split) for sample in assign_splits(tmp_path, samples, SplitSettings()))
    assert [counts[label, split] for label in "ab" for split in ("train", "val", "test")] == [80, 10, 10, 24, 3, 3]


@pytest.mark.parametrize("seed", range(15))
def test_no_leaf_is_in_two_splits_and_the_order_of_files_does_not_matter(seed, tmp_path):
    rng = np.random.default_rng(seed)
    leaves = [
        (c, f"{c}{n}", None) for c in "abc" for n in range(rng.integers(3, 40)) for _ in range(rng.integers(1, 6))
    ]
    samples, settings = with_leaves(tmp_path, leaves), SplitSettings(seed=seed)
    split = assign_splits(tmp_path, samples, settings)
    assert len({(own[1], sample.split) for own, sample in zip(leaves, split, strict=True)}) == len(set(leaves))
    assert len({(sample.label, sample.split) for sample in split}) == 9
    assert placing(assign_splits(tmp_path, samples[::-1], settings)) == placing(split)
    assert placing(assign_splits(tmp_path, samples, SplitSettings(seed=seed + 1))) != placing(split)


def test_a_class_of_two_photos_trains_and_validates(tmp_path):
    split = assign_splits(tmp_path, [fake(tmp_path, "1.jpg"), fake(tmp_path, "2.jpg")], SplitSettings())
    assert sorted(sample.split for sample in split) == ["train", "val"]


def test_an_earlier_split_is_kept_as_photos_are_added(tmp_path):
    samples = [fake(tmp_path, f"{number}.jpg") for number in range(100)]
    first = assign_splits(tmp_path, samples[:50], SplitSettings())
    write_split(tmp_path / "split.csv", first)
    second = assign_splits(tmp_path, samples, SplitSettings(seed=5, reuse=str(tmp_path / "split.csv")))
    assert placing(first).items() <= placing(second).items()
    assert Counter(placing(second).values()) == {"train": 80, "val": 10, "test": 10}


def test_given_splits_lose_their_leaks_on_the_training_side(tmp_path, capsys):
    leaves = [("a", n, "train") for n in range(6)] + [("a", n, "val") for n in (0, 7, 8)] + [("a", 8, "test")]
    split = assign_splits(tmp_path, with_leaves(tmp_path, leaves), SplitSettings())
    assert [sample.split for sample in split] == ["excluded", *["train"] * 5, "val", "val", "excluded", "test"]
    assert "Kept 1 photo out of training" in capsys.readouterr().out


def test_splits_that_share_most_leaves_are_offered_a_new_split(tmp_path):
    samples = with_leaves(tmp_path, [("a", n, split) for n in range(20) for split in ("train", "val")])
    with pytest.raises(InputError, match=r"split\.renew=true"):
        assign_splits(tmp_path, samples, SplitSettings())
    renewed = assign_splits(tmp_path, samples, SplitSettings(renew=True))
    assert all(len(splits) == 1 for splits in splits_by_group(renewed).values())


def test_a_missing_validation_split_comes_out_of_training(tmp_path):
    samples = [fake(tmp_path, f"{n}.jpg", split="test" if n < 5 else "train") for n in range(50)]
    split = assign_splits(tmp_path, samples, SplitSettings())
    assert Counter(placing(split).values()) == {"train": 40, "val": 5, "test": 5}
    assert all(sample.split == "test" for sample in split[:5])


def test_the_leaky_order_puts_mirrors_of_one_photo_on_both_sides(tmp_path):
    samples = with_mirrors([fake(tmp_path, f"{number}.jpg") for number in range(50)])
    leaky, clean = (assign_splits(tmp_path, samples, SplitSettings(leaky=flag)) for flag in (True, False))
    assert [max(map(len, splits_by_group(split).values())) for split in (leaky, clean)] == [2, 1]


def test_mirror_balancing_gives_the_papers_37509_photos():
    counts = [1591, 2127, 1000, 1909, 952, 373, 1771, 1404, 1676, 5357]
    samples = [Sample("", Path(), label=str(label)) for label, count in enumerate(counts) for _ in range(count)]
    assert len(with_mirrors(samples)) == 37_509


def test_plantvillage_names_and_its_leaf_map_join_a_leafs_photos(tmp_path):
    ids = [uuid.UUID(int=number) for number in range(7)]
    leaf_map = {f"com.g_fl {n}": ["Tomato___Target_Spot:::7.0", f"Apple___healthy:::{n % 2}.0"] for n in (1, 950)}
    save_json(
        tmp_path / "leaf-map.json", leaf_map | {"com.g_fl 3": ["Tomato___Target_Spot:::8.0", "Apple___healthy:::1.0"]}
    )
    names = [f"{ids[0]}___Com.G_TgS_FL 1.JPG", f"{ids[1]}___Com.G_TgS_FL 950_new30degFlipLR.JPG"]
    names += [f"{ids[2]}___Com.G_TgS_FL 3.JPG"]
    names += [f"{ids[3]}___PSU_CG 2040.JPG", f"{ids[3]}___PSU_CG 2040_270deg.JPG", f"{ids[4]}___PSU_CG 2041.JPG"]
    names += [f"{ids[5]}___GHLB Leaf 2.1 Day 16.JPG", f"{ids[6]}___GHLB Leaf 2 Day 9.jpg"]
    samples = [fake(tmp_path, name, "Tomato__Target_Spot") for name in names]
    for guess, expected in ((False, [0, 0, 2, 3, 3, 5, 6, 6]), (True, [0, 0, 2, 3, 3, 3, 6, 6])):
        groups = find_groups(tmp_path, samples, guess=guess)[0]
        assert [groups.index(group) for group in groups] == expected


@pytest.mark.parametrize("symmetry", range(8))
def test_copies_are_found_by_content_and_other_leaves_are_not(symmetry, tmp_path):
    for number in range(20):
        save(tmp_path / "a" / f"{number:02d}.png", leaf(number, size=(200, 150))[0])
    smaller = load_photo(tmp_path / "a" / f"{symmetry:02d}.png", (160, 120)).pixels
    save(tmp_path / "a" / "copy.jpg", mirrored(smaller, symmetry), quality=85)
    groups = find_groups(tmp_path, identify(read_class_folders(tmp_path))[0])[0]
    assert groups[-1] == groups[symmetry]
    assert len(set(groups)) == 20


def test_class_folders_as_they_unzip(tmp_path):
    for file in ["set/Train/Leaf Mold/1.jpg", "set/valid/leaf_mold /x/2.jpg", "set/Train/rust/3.jpg", "set/test/4.jpg"]:
        save(tmp_path / file, leaf()[0])
    found = [(sample.split, sample.label) for sample in read_class_folders(tmp_path)]
    assert found == [("train", "Leaf Mold"), ("train", "rust"), ("val", "Leaf Mold")]
    shutil.rmtree(tmp_path / "set" / "Train")
    assert [sample.label for sample in read_class_folders(tmp_path)] == ["leaf_mold"]


@pytest.mark.parametrize("homes", [("data", "data"), ("Train/imgs", "Valid /imgs")])
def test_wrappers_and_loose_photos_are_no_classes(homes, tmp_path):
    for file in ["preview.png", f"{homes[0]}/ok/1.jpg", f"{homes[0]}/@eaDir/1.jpg", f"{homes[1]}/rust/2.jpg"]:
        save(tmp_path / file, leaf()[0])
    assert [sample.label for sample in read_class_folders(tmp_path)] == ["ok", "rust"]


def test_one_class_keeps_its_subfolders(tmp_path):
    for file in ("a.jpg", "day1/a.jpg", "day2/a.jpg"):
        save(tmp_path / "val" / "rust" / file, leaf()[0])
    assert [sample.label for sample in read_class_folders(tmp_path)] == ["rust"] * 3


def test_classes_match_by_name_unless_that_is_ambiguous():
    known = ["Tomato___Spider_mites Two-spotted", "A+", "A-"]
    assert match_classes(["tomato_spider_mites_two_spotted", "a-", "A"], known) == {
        "tomato_spider_mites_two_spotted": 0,
        "a-": 2,
    }


def test_held_out_photos_exclude_new_photos_of_a_trained_leaf(tmp_path):
    samples = with_leaves(tmp_path, [("a", leaf_id, None) for leaf_id in (0, 1, 2, 0, 3)])
    record = [
        replace(s, split=split, group=s.hash) for s, split in zip(samples, ("train", "val", "test"), strict=False)
    ]
    repeated = held_out(tmp_path, samples, "test", record)
    assert [sample.file for sample in repeated.samples] == ["2.jpg"]
    assert repeated.left_out == {"trained_on": 2, "validated_on": 1, "other_split": 1}
    assert [sample.file for sample in held_out(tmp_path, samples, "all", record).samples] == ["2.jpg", "4.jpg"]
    assert [sample.file for sample in held_out(tmp_path, samples, "val", record).samples] == ["1.jpg"]


def test_split_folders_by_their_usual_names():
    names = ["Training", "train_set", "val2017", "images_valid", "test-masks", "test strip", "valley"]
    assert [split_named(name) for name in names] == ["train", "train", "val", "val", "test", None, None]


def test_a_table_of_groups_counts_however_deep_the_data_lies(tmp_path):
    samples = [fake(tmp_path, f"zip/set/a/{number}.jpg") for number in range(3)]
    (tmp_path / "zip" / "set").mkdir(parents=True)
    (tmp_path / "zip" / "set" / "groups.csv").write_text("file,group\n0.jpg,x\n2.jpg,x\n")
    first, second, third = find_groups(tmp_path, samples)[0]
    assert first == third != second
