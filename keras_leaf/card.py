"""The card: the one record of how to feed a model and read its output."""

import json
from typing import Any, Literal

from pydantic import BaseModel, PositiveInt, ValidationError

from keras_leaf.errors import InputError

FORMAT_VERSION = 1
INPUT_NAME = "image"
CARD_KEY = "keras_leaf_card"  # under which a TFLite or ONNX file holds its card
PADDING = 114  # grey
Role = Literal["class", "background", "leaf", "lesion", "fruit"]


class Label(BaseModel):
    name: str
    role: Role = "class"
    aliases: list[str] = []  # what label files call it, such as a mask's colour


class Input(BaseModel):
    """Models take one upright RGB photo in 0–255, NHWC, resized with an antialiased bilinear filter."""

    height: PositiveInt
    width: PositiveInt
    # "stretch": to height × width. "tile": keep the aspect ratio, scale to `long_side`, then pad or cut into tiles.
    # "pad": keep the aspect ratio, scale to fit, then fill the right and the bottom with PADDING.
    resize: Literal["stretch", "tile", "pad"]
    long_side: PositiveInt | None = None
    backdrop: tuple[int, int, int] | None = None  # it learnt from leaves on this colour: cut a found leaf out onto it
    leaf_size: float | None = None  # the root of a typical training leaf's area, in input pixels
    max_shrink: float | None = None  # a model that knows no leaves never sees a photo shrunk by more than this

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


class Card(BaseModel):
    format_version: int = FORMAT_VERSION
    task: Literal["classify", "lesions", "organs"]
    labels: list[Label]
    ignored: list[str] = []  # names in label files that mark pixels to skip
    input: Input
    outputs: list[str]
    thresholds: dict[str, float] = {}
    scores: dict[str, dict[str, dict[str, Any]]] = {}  # model file → split → metric
    precision: str | None = None  # of the export, or of a run's model.tflite
    parameters: int = 0
    gflops: float | None = None
    best_epoch: float | None = None
    finished: bool = True
    recorded_photos: int | None = None  # the rows of split.csv, which a cut-off copy would lack
    leaky_split: bool = False
    credit: str = ""
    limits: str = ""

    @property
    def label_names(self) -> list[str]:
        return [label.name for label in self.labels]

    def indexes(self, role: Role) -> list[int]:
        return [index for index, label in enumerate(self.labels) if label.role == role]

    def record_scores(self, file: str, split: str, metrics: dict[str, Any]) -> None:
        """Keep the single figures and their intervals, without the tables."""
        kept = {key: value for key, value in metrics.items() if isinstance(value, int | float) or "interval" in key}
        self.scores.setdefault(file, {})[split] = kept

    def to_json(self) -> str:
        return self.model_dump_json(indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, source: object) -> Card:
        try:
            fields = json.loads(text)
            if fields["format_version"] > FORMAT_VERSION:
                raise InputError(f"{source}: its format, {fields['format_version']}, is newer. Upgrade keras_leaf.")
            return cls.model_validate(fields)
        except ValueError, ValidationError, KeyError, TypeError:
            raise InputError(f"{source}: the model's card is damaged. Restore or export the model again.") from None
