import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import keras_leaf
from keras_leaf.__main__ import main
from keras_leaf.data.drawn import write_drawn_classes
from keras_leaf.framework import start_keras
from tests.helpers import write_drawn_lesions, write_drawn_scenes
from tests.workflows.on_devices import run_all

start_keras()


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["KERAS_LEAF_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def class_data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    write_drawn_classes(folder, per_class=60)
    return folder


@pytest.fixture(scope="session")
def classifier_run(class_data, tmp_path_factory):
    return keras_leaf.fit("demo", class_data, tmp_path_factory.mktemp("runs") / "classifier")


@pytest.fixture(scope="session")
def lesion_data(tmp_path_factory):
    return write_drawn_lesions(tmp_path_factory.mktemp("lesions"), 40)


@pytest.fixture(scope="session")
def lesion_run(lesion_data, tmp_path_factory):
    settings = {"model.weights": None, "epochs": 3, "min_epoch_size": 1200, "crop": 64, "learning_rate": 0.01}
    return keras_leaf.fit("lesions", lesion_data, tmp_path_factory.mktemp("runs") / "lesions", settings=settings)


@pytest.fixture(scope="session")
def organ_data(tmp_path_factory):
    return write_drawn_scenes(tmp_path_factory.mktemp("organs"), 100)


@pytest.fixture(scope="session")
def organ_run(organ_data, tmp_path_factory):
    """Trained from the boxes alone, and scored against the true masks."""
    settings = {"model.weights": None, "model.backbone": "mobilenetv4-small", "model.freeze": 0, "model.width": 32}
    settings |= {"masks": "boxes", "steps": 240, "validate_every": 2000, "learning_rate": 0.003}
    return keras_leaf.fit("organs", organ_data, tmp_path_factory.mktemp("runs") / "organs", settings=settings)


@pytest.fixture(scope="session")
def device_runs(class_data, lesion_data, organ_data, tmp_path_factory):
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(run_all, tmp_path_factory.mktemp("devices"), class_data, lesion_data, organ_data)


@pytest.fixture(scope="session", autouse=True)
def head_start(request, own_cache):
    """The runs on several devices use the core that the other tests leave idle."""
    if any("device_runs" in item.fixturenames for item in request.session.items):
        request.getfixturevalue("device_runs")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: "device_runs" in item.fixturenames)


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
