import os
from functools import partial

import pytest
from filelock import FileLock

import keras_leaf
from keras_leaf.__main__ import main
from keras_leaf.data.drawn import write_drawn_classes
from keras_leaf.framework import start_keras
from tests.helpers import write_drawn_lesions, write_drawn_scenes
from tests.workflows.on_devices import run_all

start_keras()
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"  # compiling takes longer than the tests' few steps


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["KERAS_LEAF_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def shared(tmp_path_factory, worker_id):
    """A folder that the first of pytest's workers to need it fills for all."""
    own = tmp_path_factory.getbasetemp()
    root = own if worker_id == "master" else own.parent

    def filled(name, fill):
        folder, done = root / name, root / f"{name}.done"
        with FileLock(root / f"{name}.lock"):
            if not done.exists():
                folder.mkdir()
                fill(folder)
                done.touch()
        return folder

    return filled


@pytest.fixture(scope="session")
def class_data(shared):
    return shared("classes", partial(write_drawn_classes, per_class=60))


@pytest.fixture(scope="session")
def classifier_run(class_data, shared):
    return shared("classifier", partial(keras_leaf.fit, "demo", class_data))


@pytest.fixture(scope="session")
def lesion_data(shared):
    return shared("spotted", partial(write_drawn_lesions, count=40))


@pytest.fixture(scope="session")
def lesion_run(lesion_data, shared):
    settings = {"model.weights": None, "epochs": 3, "min_epoch_size": 1200, "crop": 64, "learning_rate": 0.01}
    return shared("lesions", partial(keras_leaf.fit, "lesions", lesion_data, settings=settings))


@pytest.fixture(scope="session")
def organ_data(shared):
    return shared("scenes", partial(write_drawn_scenes, count=100))


@pytest.fixture(scope="session")
def organ_run(organ_data, shared):
    """Trained from the boxes alone, and scored against the true masks."""
    settings = {"model.weights": None, "model.backbone": "mobilenetv4-small", "model.freeze": 0, "model.width": 32}
    settings |= {"masks": "boxes", "steps": 240, "validate_every": 2000, "learning_rate": 0.003}
    return shared("organs", partial(keras_leaf.fit, "organs", organ_data, settings=settings))


@pytest.fixture(scope="session")
def device_runs(class_data, lesion_data, organ_data, shared):
    return shared("devices", lambda folder: run_all(folder, class_data, lesion_data, organ_data))


def pytest_collection_modifyitems(items):
    """The longest fixture starts first, so that no worker ends long after the other."""
    items.sort(key=lambda item: "device_runs" not in item.fixturenames)


@pytest.fixture
def command(capsys):
    """Run a command in this process: its exit status, and all that it printed."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        if status == 2:
            assert printed.err.startswith("error: ") and printed.err.count("\n") == 1
        return status, printed.out + printed.err

    return run
