"""Recipes: every setting of a training run, read from YAML."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError

from keras_leaf.errors import InputError, suggestion
from keras_leaf.files import bundled, read_text

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Side = Annotated[int, Field(ge=32, le=8192)]
Transform = str | dict[str, Any]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class SplitSettings(Section):
    seed: NonNegativeInt = 0
    val: Annotated[float, Field(gt=0, lt=0.5)] = 0.1
    test: Annotated[float, Field(ge=0, lt=0.5)] = 0.1
    reuse: str | None = None
    renew: bool = False
    leaky: bool = False


class ModelSettings(Section):
    backbone: str = "mobilenetv2"
    weights: str | None = "imagenet"
    freeze: Literal[0, 2, 4, 8, 16, 32] = 0
    builder: str | None = None  # filled in by `fit` when it is given a researcher's own


class ClassifierSettings(ModelSettings):
    size: Annotated[int, Field(ge=32, le=1024)] = 224
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.2
    stem: Annotated[list[PositiveInt], Field(min_length=2)] = [64, 64, 64]
    widths: Annotated[list[Annotated[int, Field(gt=0, multiple_of=4)]], Field(min_length=1)] = [128, 256, 512]
    groups: Literal[1, 2, 4] = 4
    pool: bool = True


class DeepLabSettings(ModelSettings):
    size: Side | None = None
    tile: Annotated[int, Field(ge=128, le=2048, multiple_of=16)] = 768
    trimmed: bool = False
    separable: bool = False
    width: PositiveInt = 256
    decoder_width: PositiveInt = 256
    skip_width: PositiveInt = 48
    rates: list[PositiveInt] = [6, 12, 18]
    image_pooling: bool = True
    shuffle_attention: bool = True
    cbam: bool = True


class MaskRCNNSettings(ModelSettings):
    size: Annotated[int, Field(ge=64, le=2048, multiple_of=32)] | None = None
    width: Annotated[int, Field(ge=16, le=512, multiple_of=4)] = 64
    detections: Annotated[int, Field(ge=1, le=1000)] | None = None


class Placement(Section):
    zoom: tuple[Annotated[float, Field(ge=0.1, le=1)], Annotated[float, Field(ge=1, le=10)]] = (1, 1)
    stretch: Annotated[float, Field(ge=1, le=4)] = 1
    mirror: Literal["none", "sideways", "all"] = "sideways"
    turn: Share = 0.0
    mosaic: Share = 0.0


class OrganClasses(Section):
    leaf: list[str] | str = []
    fruit: list[str] | str = []
    ignore: list[str] | str = []
    merge: str | None = None


class ClassRoles(Section):
    background: list[str] | str = []
    leaf: list[str] | str = []
    lesion: list[str] | str = []
    ignore: list[str] | str = []


class Recipe(Section):
    """The settings that all tasks share. docs/recipes.md explains each."""

    task: str
    data: str | None = None
    credit: str = ""
    limits: str = ""
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    init: str | None = None
    split: SplitSettings = SplitSettings()
    model: ModelSettings
    epochs: PositiveInt = 10
    min_epoch_size: NonNegativeInt = 0
    minutes: Positive | None = None
    steps: PositiveInt | None = None
    validate_every: PositiveInt | None = None
    batch_size: PositiveInt = 32
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Positive = 0.001
    schedule: Literal["cosine", "constant"] = "cosine"
    weight_decay: NonNegativeFloat = 0.0
    precision: Literal["auto", "float32", "mixed_bfloat16", "mixed_float16"] = "auto"
    int8: bool = True
    augment: list[Transform] = []

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


class ClassifyRecipe(Recipe):
    model: ClassifierSettings = ClassifierSettings()
    balance: Literal["none", "repeat", "mirror"] = "repeat"
    label_smoothing: Share = 0.0
    min_confidence: Share = 0.6
    counter_examples: str | None = None


class LesionsRecipe(Recipe):
    model: DeepLabSettings = DeepLabSettings()
    classes: ClassRoles = ClassRoles()
    crop: Annotated[int, Field(ge=32, le=2048, multiple_of=16)] | None = None
    lesion_crops: Share = 0.0
    versions: list[Annotated[list[Transform], Field(min_length=1)]] = []
    weighted_loss: bool | Literal["auto"] = True
    dice_loss: NonNegativeFloat = 0.0


class OrgansRecipe(Recipe):
    model: MaskRCNNSettings = MaskRCNNSettings()
    classes: OrganClasses = OrganClasses()
    masks: Literal["labels", "boxes", "init"] = "labels"
    grabcut: Literal["guided", "paper"] = "guided"
    crop: Annotated[int, Field(ge=64, le=2048, multiple_of=32)] | None = None
    place: Placement = Placement()


RECIPE_OF_TASK: dict[str, type[Recipe]] = {"classify": ClassifyRecipe, "lesions": LesionsRecipe, "organs": OrgansRecipe}


def load_recipe(source: str | Path, settings: Mapping[str, Any] | None = None) -> Recipe:
    """Read a recipe by path or name. `settings` maps dotted keys to values that replace the file's."""
    fields = _read_with_base(_find(source, Path()), ())
    changes: dict[str, Any] = {}
    for key, value in (settings or {}).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        changes = _merged(changes, value)
    fields = _changed(fields, changes)
    task = str(fields.setdefault("task", "classify"))
    if task not in RECIPE_OF_TASK:
        raise InputError(f"{source}: unknown task '{task}'. {suggestion(task, RECIPE_OF_TASK)}")
    try:
        return RECIPE_OF_TASK[task].model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{source}: {_explain(error, RECIPE_OF_TASK[task])}") from None


def parse_yaml(text: str, source: object, as_text: bool = False) -> Any:
    try:
        return yaml.load(text, yaml.BaseLoader if as_text else _Loader)
    except (yaml.YAMLError, ValueError) as error:
        problem = " ".join(str(getattr(error, "problem", error)).split())
        line = f", line {mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise InputError(f"{source}{line}: not valid YAML ({problem}). Check the indents and quotes.") from None


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, where plain YAML would drop the first value without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in keys[:index]:
                raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


def _find(source: str | Path, beside: Path) -> Path:
    configs = bundled("configs")
    for path in (beside / source, configs / f"{source}.yaml", configs / source):
        if path.is_file():
            return path
    names = [path.relative_to(configs).with_suffix("").as_posix() for path in configs.rglob("*.yaml")]
    raise InputError(f"{source}: no such recipe. {suggestion(str(source), names)}")


def _read_with_base(path: Path, children: tuple[Path, ...]) -> dict[str, Any]:
    fields = parse_yaml(read_text(path), path)
    if not isinstance(fields, dict):
        raise InputError(f"{path}: a recipe is a list of 'key: value' lines. Start with 'base: classify'.")
    if (base := fields.pop("base", None)) is None:
        return fields
    if path.resolve() in children:
        raise InputError(f"{path}: its 'base' leads back to itself. Name another recipe.")
    return _changed(_read_with_base(_find(str(base), path.parent), (*children, path.resolve())), fields)


def _changed(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A new length replaces the one that a run fixed."""
    outdated = ("steps", "minutes") if "epochs" in changes or "minutes" in changes else ()
    return _merged({key: value for key, value in base.items() if key not in outdated}, changes)


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if nested else value
    return merged


def _explain(error: ValidationError, schema: type[Recipe]) -> str:
    first = error.errors()[0]
    key = ".".join(map(str, first["loc"]))
    if first["type"] != "extra_forbidden":
        return f"{key}: {first['msg']}, not {first['input']!r}."
    keys = ["base", *_dotted_keys(schema)]
    misplaced = [known for known in keys if known.split(".")[-1] == first["loc"][-1]]
    return f"unknown key '{key}'. " + (f"Did you mean '{misplaced[0]}'?" if misplaced else suggestion(key, keys))


def _dotted_keys(schema: type[BaseModel]) -> Iterator[str]:
    for name, field in schema.model_fields.items():
        yield name
        if isinstance(field.default, Section):
            yield from (f"{name}.{key}" for key in type(field.default).model_fields)
