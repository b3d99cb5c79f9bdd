import numpy as np
import pytest

import keras_leaf
from keras_leaf.errors import InputError
from keras_leaf.training.devices import Devices


@pytest.mark.parametrize("recipe", ["demo", "lesions", "organs"])
def test_every_task_trains_on_two_devices(recipe, device_runs):
    folder = device_runs / "mirrored"
    record = np.load(folder / f"{recipe}-0.npz")
    first, second = record["copies"]
    assert record["devices"] == 2 and np.array_equal(first, second)
    assert record["losses"][-1] < record["losses"][0]


def test_two_processes_train_as_one(device_runs):
    folder = device_runs
    alone, first, second = (np.load(folder / f"{name}.npz") for name in ("one/demo-0", "two/demo-0", "two/demo-1"))
    assert first["devices"] == 2 and np.array_equal(first["copies"], second["copies"])
    assert first["losses"] == pytest.approx(alone["losses"], rel=0.02)
    assert [path.name for path in (folder / "two").iterdir() if path.is_dir()] == ["demo"]
    assert keras_leaf.load(folder / "two" / "demo").card.finished


def test_lesions_with_attention_train_and_score_on_jax(device_runs):
    folder = device_runs / "one"
    losses = np.load(folder / "lesions-0.npz")["losses"]
    assert losses[-1] < losses[0]
    assert keras_leaf.load(folder / "lesions").card.finished


def test_processes_share_a_batch_that_divides():
    assert [list(Devices(4, processes=2, rank=rank).share(4)) for rank in (0, 1)] == [[0, 1], [2, 3]]
    with pytest.raises(InputError, match="batch_size=33"):
        Devices(3).share(32)
