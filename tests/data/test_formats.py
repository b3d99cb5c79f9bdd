"""A new label format is one module, and its name in `formats.MODULES`."""

import sys
from types import SimpleNamespace

import pytest

from keras_leaf.data.outlines import formats
from keras_leaf.data.outlines.dataset import read_boxed, read_outlined
from keras_leaf.data.outlines.outlines import Labelled
from keras_leaf.data.outlines.shapes import Shape, Shapes
from keras_leaf.errors import InputError
from keras_leaf.files import read_text
from tests.helpers import leaf, save

SIZE = (96, 64)


def read_toy(source):
    """A first line of "toy", then a name and its points on each line."""
    lines = [line.split() for line in read_text(source.path).splitlines()]
    if lines[:1] != [["toy"]]:
        return []
    shapes = [Shape(label=name, points=[point.split(",") for point in points]) for name, *points in lines[1:]]
    return [Labelled(Shapes(source.path, shapes))]


@pytest.fixture(params=[".toy", ".txt"])
def suffix(request, monkeypatch):
    module = SimpleNamespace(FORMAT=formats.Format("Toy", request.param, read_toy))
    monkeypatch.setitem(sys.modules, "keras_leaf.data.outlines.toy", module)
    monkeypatch.setattr(formats, "MODULES", ("toy", *formats.MODULES))
    return request.param


def test_a_new_format_gives_lesions_organs_and_splits(suffix, tmp_path):
    for name in ("train/a", "val/b_label"):  # the second would pass for a mask without its label file
        save(tmp_path / f"{name}.jpg", leaf(size=SIZE)[0])
        (tmp_path / f"{name}{suffix}").write_text("toy\nrust 10,10 50,10 10,50")
    assert [sample.split for sample in read_boxed(tmp_path)] == ["train", "val"]
    assert [own.box for own in read_boxed(tmp_path)[0].annotation.instances(SIZE)] == [(10, 10, 50, 50)]
    assert read_outlined(tmp_path)[1].annotation.paint({"rust": 1}, SIZE).sum() == 41 * 42 // 2


def test_messages_follow_a_new_format(suffix, tmp_path):
    save(tmp_path / "a.jpg", leaf(size=SIZE)[0])
    with pytest.raises(InputError, match=r"Give label files \(Toy, COCO"):
        read_boxed(tmp_path)
    (tmp_path / f"a{suffix}").write_text("toy\nrust 10,ten")
    with pytest.raises(InputError, match=f"a{suffix}: points"):
        read_boxed(tmp_path)
