"""Labels and scores as people read them."""

from collections.abc import Collection, Mapping
from typing import Any

from keras_leaf.console import text_table
from keras_leaf.scoring.metrics import Metrics

HEADINGS = {"support": "photos", "f1": "F1", "iou": "IoU"}


def readable(label: str) -> str:
    """PlantVillage writes "Tomato___Tomato_mosaic_virus"."""
    crop, _, disease = (" ".join(part.replace("_", " ").split()) for part in label.rpartition("___"))
    if not crop:
        return disease or label
    disease = disease.removeprefix(f"{crop} ").replace("Spider mites Two-spotted spider mite", "spider mite")
    return f"{crop}: {disease if disease.startswith('Septoria') else disease.lower()}"


def percent(share: float | None) -> str:
    return "–" if share is None else f"{100 * share:.2f}%"


def class_table(classes: Mapping[str, Mapping[str, Any]], hidden: Collection[str] = ()) -> str:
    """A row for each class, and a column for each of its counts and shares that is not `hidden`."""
    keys = [key for key in next(iter(classes.values())) if key not in hidden]
    headings = [HEADINGS.get(key, key.replace("_ap", " AP").replace("_", " ")) for key in keys]
    rows = [
        [name, *(f"{scores[key]:,}" if isinstance(scores[key], int) else percent(scores[key]) for key in keys)]
        for name, scores in classes.items()
    ]
    return text_table([["class", *headings], *rows])


def figure_table(metrics: Metrics) -> str:
    """A row for each figure, with its interval."""
    rows, intervals = [], []
    for figure in metrics.figures:
        form, bounds = percent if figure.is_share else _decimal, metrics.get(f"{figure.key}_interval")
        rows.append([figure.name, form(metrics[figure.key])])
        intervals.append(f" (95% interval {form(bounds[0])} to {form(bounds[1])})" if bounds else "")
    return "\n".join(line + interval for line, interval in zip(text_table(rows).splitlines(), intervals, strict=True))


def _decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:z.3f}"
