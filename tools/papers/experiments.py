"""Every run behind the papers' tables, and its budget."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Row:
    name: str
    recipe: str
    settings: dict[str, Any] = field(default_factory=dict)
    builder: str | None = None  # a function of baselines.py


@dataclass(frozen=True)
class Experiment:
    data: str  # the option that names its photos
    rows: list[Row]
    short: dict[str, Any]  # for a CPU, in place of the recipes' own schedules


def aspp_rates(long_side: int) -> list[int]:
    """The paper's, scaled from its 400 px. On a smaller map they would see nothing but padding."""
    return [max(1, round(rate * long_side / 400)) for rate in (6, 12, 18)]


SEEDS = range(3)
AS_THE_PAPER = {"balance": "mirror", "augment": []}
PLAIN = {"model.shuffle_attention": False, "model.cbam": False, "weighted_loss": False}
FROM_SCRATCH = {**PLAIN, "model.weights": None}
SMALL_LESIONS = {
    "model.size": 192,
    "model.rates": aspp_rates(192),
    "validate_every": 2000,
    "schedule": "cosine",  # at a constant rate, the luck of the last batches would drown the differences
}
FRUIT = {"classes.merge": "fruit"}

EXPERIMENTS = {
    "classifier": Experiment(
        "plantvillage",
        [
            Row("stagenet", "paper/stagenet"),
            Row("stagenet-s5", "paper/stagenet-s5"),
            Row("mobilenetv2", "paper/stagenet", builder="mobilenet_v2"),
        ],
        short={"model.size": 64, "steps": 5000, "validate_every": 16000},
    ),
    "leak": Experiment(
        "plantvillage",
        [
            Row(f"{name}-{seed}", "stagenet-lite", {**AS_THE_PAPER, "seed": seed, **split})
            for seed in SEEDS
            for name, split in (("by-leaf", {}), ("leaky", {"split.leaky": True, "split.seed": seed}))
        ],
        short={"model.size": 64, "steps": 4000, "validate_every": 16000},
    ),
    "segmenters": Experiment(
        "bracol",
        [
            Row("xception", "paper/deeplab", FROM_SCRATCH, "xception_deeplab"),
            Row("unet", "paper/deeplab", FROM_SCRATCH, "unet"),
            Row("segnet", "paper/deeplab", FROM_SCRATCH, "segnet"),
            Row("scratch", "paper/deeplab", FROM_SCRATCH),
        ],
        short={**SMALL_LESIONS, "steps": 750},
    ),
    "ablation": Experiment(
        "bracol",
        [
            *(Row(f"plain-{seed}", "paper/deeplab", {**PLAIN, "seed": seed}) for seed in SEEDS),
            Row("shuffle", "paper/deeplab", {**PLAIN, "model.shuffle_attention": True}),
            Row("cbam", "paper/deeplab", {**PLAIN, "model.cbam": True}),
            Row("both", "paper/deeplab", {"weighted_loss": False}),
            Row("weighted", "paper/deeplab"),
        ],
        short={**SMALL_LESIONS, "steps": 750},
    ),
    "organs": Experiment(
        "laboro",
        [
            Row("paper", "paper/mask-rcnn", FRUIT),
            Row("guided", "organs", {**FRUIT, "masks": "boxes"}),
            Row("true", "organs", FRUIT),
        ],
        short={"steps": 2500, "validate_every": 4000},
    ),
}
