import pytest

from keras_leaf.errors import InputError
from keras_leaf.files import bundled
from keras_leaf.recipe import load_recipe
from keras_leaf.training.augmentation import Augmentation


@pytest.mark.parametrize("path", sorted(bundled("configs").rglob("*.yaml")), ids=lambda path: path.stem)
def test_each_recipe_builds_its_pipeline_and_survives_a_round_trip(path, tmp_path):
    recipe = load_recipe(path)
    Augmentation(recipe.augment)
    (tmp_path / "config.yaml").write_text(recipe.to_yaml())
    assert load_recipe(tmp_path / "config.yaml") == recipe


def test_a_recipe_builds_on_its_base_and_settings_go_over_both():
    recipe = load_recipe("paper/stagenet-s5", {"model.size": 128})
    assert (recipe.optimizer, recipe.model.widths, recipe.model.size) == ("sgd", [128, 256, 512, 1024], 128)


def test_new_epochs_replace_the_steps_that_a_run_fixed(tmp_path):
    (tmp_path / "config.yaml").write_text(load_recipe("demo", {"steps": 77, "minutes": 2}).to_yaml())
    assert load_recipe(tmp_path / "config.yaml").steps == 77
    changed = load_recipe(tmp_path / "config.yaml", {"epochs": 2})
    assert (changed.steps, changed.minutes) == (None, None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoks: 3", "Did you mean 'epochs'"),
        ("size: 96", "Did you mean 'model.size'"),
        ("model: {backbon: x}", "Did you mean 'model.backbone'"),
        ("task: lesion", "Did you mean 'lesions'"),
        ("base: clasify", "Did you mean 'classify'"),
        ("base: mine.yaml", "leads back to itself"),
        ("epochs: 0", "epochs: Input should be greater than 0"),
        ("epochs: 1\nepochs: 2", "line 2.*set twice"),
        ("seed: !!python/object/apply:os.getpid []", "not valid YAML"),
        ("", "key: value"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        ("HorizontalFlp", "Did you mean 'HorizontalFlip'"),
        ({"Rotate": {"limt": 3}}, "Did you mean 'limit'"),
        ({"Rotate": {"p": 7}}, "Rotate p"),
        ({"OneOf": {"transforms": ["Lambda"]}}, "no transform 'Lambda'"),
    ],
)
def test_a_mistake_in_the_pipeline_is_named(transform, message):
    with pytest.raises(InputError, match=message):
        Augmentation([transform])
