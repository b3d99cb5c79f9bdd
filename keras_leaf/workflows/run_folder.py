"""Choosing a run's folder and recipe, so that nothing is overwritten."""

import os
from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from keras_leaf.errors import InputError
from keras_leaf.inference.loading import find_run, read_card
from keras_leaf.recipe import Recipe, load_recipe

PathName = str | os.PathLike[str]
RUN_FILES = ("config.yaml", "card.json", "model.keras", "model.tflite", "split.csv", "history.csv", "curves.png")
# A model that training starts from fixes its architecture, but not these.
FREE_WITH_INIT = {"weights", "freeze", "builder", "dropout"}


def numbered(folder: Path) -> Iterator[Path]:
    yield folder
    yield from (folder.with_name(f"{folder.name}-{number}") for number in count(2))


def unused(folder: Path) -> Path:
    return next(path for path in numbered(folder) if not path.exists())


def default_run_folder(recipe: PathName, resume: bool) -> Path:
    """A new folder under runs/, or the latest one to resume."""
    if resume and Path(recipe).name == "config.yaml":
        return Path(recipe).parent
    latest = first = Path("runs") / Path(recipe).stem
    for path in numbered(first):
        if not path.exists():
            return latest if resume else path
        latest = path
    raise AssertionError("the numbers never end")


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
    inherited = {f"model.{key}": value for key, value in earlier.model.model_dump(exclude=FREE_WITH_INIT).items()}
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
