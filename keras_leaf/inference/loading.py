"""Find the model that a user names, and give it the predictor of its task."""

import os
from importlib import import_module
from pathlib import Path

from keras_leaf.card import Card
from keras_leaf.errors import InputError, suggestion
from keras_leaf.files import bundled
from keras_leaf.inference.predictor import Predictor
from keras_leaf.inference.runtimes import open_runtime

ModelName = str | os.PathLike[str]


def load(model: ModelName) -> Predictor:
    """Open a run folder, an exported model, or a shipped model by its name."""
    path = find_model(model)
    if (path / "card.json").is_file():
        path /= "model.tflite" if (path / "model.tflite").exists() else "model.keras"
        if not path.exists():
            raise InputError(f"{path.parent}: it has neither model.tflite nor model.keras. Restore one.")
    runtime = open_runtime(path)
    if is_in_run(path):
        card = read_card(path.parent)
    elif embedded := runtime.embedded_card():
        card = Card.from_json(embedded, path)
    else:
        raise InputError(f"{path}: it has no card, so its labels are unknown. Use the run folder, or 'export' it.")
    predictor = predictor_type(card.task)(card, runtime, path)
    if not predictor.fits_its_card():
        raise InputError(f"{path}: the model is damaged, or does not fit its card. Restore both, or export it again.")
    return predictor


def load_for[Kind: Predictor](option: str, model: ModelName, kind: type[Kind]) -> Kind:
    if not isinstance(predictor := load(model), kind):
        raise InputError(
            f"{model}: its task is '{predictor.card.task}', and {option} needs '{kind.report_name}'. Name another."
        )
    return predictor


def predictor_type(task: str) -> type[Predictor]:
    return import_module(f"keras_leaf.inference.{task}").PREDICTOR


def find_model(model: ModelName) -> Path:
    path, shipped = Path(model), bundled("saved_models")
    if path.is_file() or any((path / name).is_file() for name in ("card.json", "saved_model.pb")):
        return path
    if (path / "config.yaml").is_file():
        raise InputError(f"{path}: this run has no model yet. Finish it with 'train --out {path} --resume'.")
    names = [card.parent.name for card in shipped.glob("*/card.json")]
    name = path.as_posix().removeprefix("saved_models/")
    if name in names:
        return shipped / name
    raise InputError(f"{model}: not a run folder, an exported model or a shipped one. {suggestion(name, names)}")


def find_run(model: ModelName) -> Path:
    """The folder of a model whose Keras weights are needed."""
    path = find_model(model)
    folder = path.parent if is_in_run(path) else path
    if not (folder / "model.keras").is_file():
        raise InputError(f"{model}: it has no model.keras. Give a run folder, or a shipped model's name.")
    return folder


def read_card(folder: Path) -> Card:
    return Card.from_json((folder / "card.json").read_bytes(), folder / "card.json")


def is_in_run(path: Path) -> bool:
    return path.name in ("model.keras", "model.tflite") and (path.parent / "card.json").is_file()


def split_file(path: Path) -> Path:
    """Where the record of a model file's training photos is: in its run folder, or beside an export."""
    return path.parent / ("split.csv" if is_in_run(path) else f"{path.name}.split.csv")
