"""Copy a finished run into saved_models/, with its test scores on the card and no local paths."""

import argparse
import shutil
import tempfile
from pathlib import Path

import keras_leaf
from keras_leaf.inference.loading import read_card
from keras_leaf.recipe import load_recipe

COPIED = ("model.keras", "model.tflite", "split.csv", "history.csv", "curves.png")


def ship(run: Path, name: str, data: Path | None) -> None:
    card, recipe = read_card(run), load_recipe(run / "config.yaml")
    if not card.finished or any(Path(path or "").is_absolute() for path in (recipe.init, recipe.model.weights)):
        raise SystemExit(f"{run}: only a finished run that names no local path can be shipped.")
    with tempfile.TemporaryDirectory() as scratch:
        card.record_scores("model.tflite", "test", keras_leaf.evaluate_model(run, data or recipe.data, out=scratch))
    target = Path(__file__).parents[1] / "saved_models" / name
    target.mkdir(parents=True, exist_ok=True)
    for file in COPIED:
        shutil.copyfile(run / file, target / file)
    recipe.data = None
    (target / "config.yaml").write_text(recipe.to_yaml(), encoding="utf-8")
    (target / "card.json").write_text(card.to_json(), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("name")
    parser.add_argument("--data", type=Path, help="with the test split; default: the run's own")
    ship(**vars(parser.parse_args()))
