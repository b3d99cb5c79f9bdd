"""Choosing a run's folder and recipe, so that nothing is overwritten."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from keras_leaf.errors import InputError
from keras_leaf.files import PathName
from keras_leaf.inference.loading import find_run, read_card
from keras_leaf.recipe import Recipe, load_recipe

RUN_FILES = ("config.yaml", "card.json", "model.keras", "model.tflite", "split.csv", "history.csv", "curves.png")
# A model that training starts from fixes its architecture, but not these.
FREE_WITH_INIT = {"weights", "freeze", "builder", "dropout", "tile", "detections"}


def numbered(folder: Path) -> Iterator[Path]:
    yield folder
    yield from (folder.with_name(f"{folder.name}-{number}") for number in count(2))


def unused(folder: Path) -> Path:
    return next(path for path in numbered(folder) if not path.exists())


@contextmanager
def run_folder(out: PathName | None, recipe: PathName, resume: bool) -> Iterator[Path]:
    """`out`, or else a folder under runs/: the latest to resume, or a new one, reserved against other runs."""
    candidates = numbered(Path("runs") / Path(recipe).stem)
    if out or (resume and Path(recipe).name == "config.yaml"):
        yield Path(out or Path(recipe).parent)
    elif resume and (earlier := list(takewhile(Path.exists, candidates))):
        yield earlier[-1]
    else:
        folder = next(filter(_reserve, numbered(Path("runs") / Path(recipe).stem)))
        try:
            yield folder
        finally:
            if not any(folder.iterdir()):
                folder.rmdir()


def _reserve(folder: Path) -> bool:
    folder.parent.mkdir(exist_ok=True)
    try:
        folder.mkdir()
    except FileExistsError:
        return False
    return True


def recipe_for_run(source: PathName, settings: Mapping[str, Any], out: Path, resume: bool) -> Recipe:
    if (out / "card.json").exists() and read_card(out).finished:
        raise InputError(
            f"{out}: it holds a finished run. Choose another --out, with --init {out} to train it further."
        )
    if resume and (out / "config.yaml").exists():
        return _resumed(out, settings)
    if taken := [name for name in RUN_FILES if (out / name).exists() and not (resume and name == "split.csv")]:
        raise InputError(f"{out}: it has a {taken[0]} already. Add --resume to go on with that run, or change --out.")
    recipe = load_recipe(os.fspath(source), settings)
    if not recipe.init:
        return recipe
    earlier = load_recipe(find_run(recipe.init) / "config.yaml")
    if earlier.task != recipe.task:
        raise InputError(f"{recipe.init}: its task is '{earlier.task}', not '{recipe.task}'. Name that recipe.")
    # The weights fit any input size, but the recipe's size suits only the backbone that it was chosen for.
    free = FREE_WITH_INIT | ({"size"} if recipe.model.backbone == earlier.model.backbone else set())
    inherited = {f"model.{key}": value for key, value in earlier.model.model_dump(exclude=free).items()}
    return load_recipe(os.fspath(source), {**inherited, **settings})


def _resumed(out: Path, settings: Mapping[str, Any]) -> Recipe:
    """The stored recipe. The command may repeat its settings, but change only where the data is."""
    stored = load_recipe(out / "config.yaml")
    asked = load_recipe(out / "config.yaml", settings)
    same = {"data", "steps", "init", "precision"} - {key for key in settings if key in ("steps", "precision")}
    for key, value in asked.model_dump(exclude=same).items():
        if value != stored.model_dump()[key]:
            raise InputError(
                f"{out}: the run was started with another '{key}'. Resume it as it was, or start a new one."
            )
    stored.data = asked.data
    return stored
