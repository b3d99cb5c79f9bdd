import subprocess

import pytest

from keras_leaf.data.class_folders import read_class_folders
from tests.helpers import leaf, save, save_json

TOMATO = ["Tomato___Spider_mites Two-spotted_spider_mite", "Tomato___healthy"]


@pytest.fixture
def repository(tmp_path):
    """A small repository in the layout of PlantVillage's."""
    folder = tmp_path / "makers"
    for kind in ("color", "grayscale"):
        for name in ["Apple___healthy", *TOMATO]:
            save(folder / "raw" / kind / name / f"{kind} 1.JPG", leaf()[0])
    save_json(folder / "leaf-map.json", {})
    identity = ["-c", "user.name=Makers", "-c", "user.email=makers@example.org"]
    for arguments in (
        ["init"],
        ["config", "uploadpack.allowFilter", "true"],
        ["add", "."],
        [*identity, "commit", "-mx"],
    ):
        subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)
    return folder.as_uri()


@pytest.mark.parametrize(
    ("name", "classes"), [("plantvillage", ["Apple___healthy", *TOMATO]), ("plantvillage-tomato", TOMATO)]
)
def test_only_the_colour_folders_and_the_leaf_map_arrive(name, classes, repository, tmp_path, command):
    out = tmp_path / "data"
    assert command("download", name, "--out", out, "--repository", repository)[0] == 0
    assert sorted(path.name for path in out.iterdir()) == [*classes, "leaf-map.json"]
    assert [sample.file for sample in read_class_folders(out)] == [f"{name}/color 1.JPG" for name in classes]
    assert "not empty" in command("download", name, "--out", out, "--repository", repository)[1]


def test_a_failed_download_leaves_nothing(tmp_path, command):
    assert command("download", "plantvillage", "--out", tmp_path / "data", "--repository", tmp_path / "gone")[0] == 2
    assert not list(tmp_path.iterdir())
