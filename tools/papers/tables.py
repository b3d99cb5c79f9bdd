"""The tables as Markdown, from the runs' own files. A row that has not finished is left out."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, stdev
from typing import Any

import numpy as np

from keras_leaf.card import Card
from keras_leaf.console import counted
from keras_leaf.inference.loading import read_card
from keras_leaf.recipe import Recipe, load_recipe
from keras_leaf.scoring.lesions import pixel_metrics
from papers import published
from papers.costs import COSTS, SIZE
from papers.experiments import EXPERIMENTS
from papers.runs import COST, METRICS

UNKNOWN = "–"
TRAINED_CLASSIFIERS = {"stagenet": "stagenet", "stagenet_s5": "stagenet-s5", "mobilenetv2_100": "mobilenetv2"}
TITLES = {
    "by-leaf": "split by leaf, then mirror",
    "leaky": "mirror, then split at random",
    "xception": "DeepLabV3+ on Xception, from scratch",
    "unet": "U-Net, from scratch",
    "segnet": "SegNet, from scratch",
    "scratch": "DeepLabV3+ on MobileNetV2, from scratch",
    "plain-0": "DeepLabV3+ on MobileNetV2",
    "plain-1": "DeepLabV3+ on MobileNetV2, seed 1",
    "plain-2": "DeepLabV3+ on MobileNetV2, seed 2",
    "shuffle": "+ Shuffle Attention",
    "cbam": "+ CBAM",
    "both": "+ both",
    "weighted": "+ both and the weighted loss",
    "paper": "the paper's GrabCut",
    "guided": "our GrabCut",
    "true": "true outlines",
}


@dataclass
class Run:
    test: dict[str, Any]
    card: Card
    recipe: Recipe
    minutes: float | None

    @property
    def validation(self) -> dict[str, Any]:
        return self.card.scores[self.test["model"]]["val"]


def finished_runs(out: Path, experiment: str) -> dict[str, Run]:
    runs = {}
    for row in EXPERIMENTS[experiment].rows:
        folder = out / experiment / row.name
        if (folder / METRICS).exists():
            minutes = read_json(folder / COST)["processor_seconds"] / 60 if (folder / COST).exists() else None
            recipe = load_recipe(folder / "config.yaml")
            runs[row.name] = Run(read_json(folder / METRICS), read_card(folder), recipe, minutes)
    return runs


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def percent(share: float | None, digits: int = 1) -> str:
    return UNKNOWN if share is None else f"{100 * share:.{digits}f}"


def with_interval(metrics: dict[str, Any], key: str) -> str:
    return f"{percent(metrics[key])} ({' to '.join(map(percent, metrics[f'{key}_interval'] or []))})"


def over_seeds(shares: Sequence[float]) -> str:
    return percent(mean(shares), 2) + (f" ± {percent(stdev(shares), 2)}" if len(shares) > 1 else "")


def budget(runs: Iterable[Run]) -> str:
    runs = list(runs)
    schedules = {
        f"{run.recipe.steps:,} steps of {run.recipe.batch_size} images, with an input of "
        f"{run.card.input.width}×{run.card.input.height}": None
        for run in runs
    }
    timed = [run.minutes for run in runs if run.minutes is not None]
    spent = f" {counted(len(timed), 'run')} took {sum(timed):.0f} processor-minutes." if timed else ""
    return f"**Budget** of each run: {'; or '.join(schedules)}.{spent}"


def classifier_tables(runs: dict[str, Run]) -> list[str]:
    rows = []
    for name, row in TRAINED_CLASSIFIERS.items():
        if run := runs.get(row):
            paper = published.CLASSIFIERS[name]
            scores = percent(run.validation["accuracy"]), with_interval(run.test, "accuracy")
            rows.append([paper.title, *scores, f"{paper.accuracy:.2f}"])
    return [markdown(["network", "validation accuracy", "test accuracy (95% interval)", "paper"], rows)]


def cost_table(costs: dict[str, dict[str, float]]) -> str:
    rows = [
        [
            paper.title,
            f"{costs[name]['parameters'] / 1e6:.2f}",
            f"{costs[name]['gflops']:.2f} ({paper.gflops:.2f})",
            f"{costs[name]['images_per_second']:.1f} ({paper.images_per_second})",
            f"{costs[name]['load_seconds']:.3f} ({paper.load_seconds:.2f})",
            f"{paper.accuracy:.2f}",
        ]
        for name, paper in published.CLASSIFIERS.items()
    ]
    measured = "GFLOPs (paper)", "images/s (paper)", "load, s (paper)"
    return markdown([f"network at {SIZE} px", "parameters, M", *measured, "paper's accuracy"], rows)


def leak_tables(runs: dict[str, Run]) -> list[str]:
    rows = []
    for order in ("by-leaf", "leaky"):
        if own := [run for name, run in runs.items() if name.startswith(order)]:
            columns = (
                [run.validation["accuracy"] for run in own],
                [run.test["accuracy"] for run in own],
                [run.validation["accuracy"] - run.test["accuracy"] for run in own],
                [run.validation["macro_f1"] - run.test["macro_f1"] for run in own],
            )
            rows.append([TITLES[order], str(len(own)), *map(over_seeds, columns)])
    header = ["order", "seeds", "its own validation accuracy", "on unseen leaves", "difference", "the same in macro F1"]
    return [markdown(header, rows)]


def lesion_against_the_rest(confusion: list[list[int]], lesions: list[int]) -> dict[str, Any]:
    """The paper's two classes."""
    merge = np.eye(2, dtype=np.int64)[np.isin(range(len(confusion)), lesions).astype(int)]
    return pixel_metrics(merge.T @ np.array(confusion) @ merge, ["rest", "lesion"])


def lesion_tables(runs: dict[str, Run]) -> list[str]:
    scores, by_grade = [], []
    photos = {grade: own["photos"] for grade, own in next(iter(runs.values())).test["grades"].items()}
    for name, run in runs.items():
        test, paper = run.test, published.SEGMENTERS.get(name)
        two = lesion_against_the_rest(test["confusion"], run.card.indexes("lesion"))
        shares = (two[key] for key in ("pixel_accuracy", "mean_recall", "miou"))
        quoted = (f" ({figure})" for figure in paper[:3]) if paper else ("",) * 3
        beside = (percent(share) + figure for share, figure in zip(shares, quoted, strict=True))
        ours = two["mean_precision"], two["classes"]["lesion"]["iou"], test["miou"]
        scores.append([TITLES[name], *beside, *map(percent, ours), f"{test['ccc']:.3f}"])
        graded = (percent(test["grades"][grade]["pixel_accuracy"]) for grade in photos)
        size = f"{4 * run.card.parameters / 2**20:.1f}"
        minutes = UNKNOWN if run.minutes is None else f"{run.minutes:.0f}"
        quoted = ", ".join(map(str, paper.by_grade if paper else ())) or UNKNOWN
        by_grade.append([TITLES[name], size, minutes, *graded, quoted])
    measures = "mean precision", "lesion IoU", "mIoU of three classes", "severity CCC"
    grades = (f"PA, our grade {grade} ({count} photos)" for grade, count in photos.items())
    return [
        markdown(["network", "PA (paper)", "mean recall (paper)", "mIoU (paper)", *measures], scores),
        markdown(["network", "MiB", "minutes", *grades, "paper's PA, its grades 1 to 4"], by_grade),
    ]


def organ_tables(runs: dict[str, Run]) -> list[str]:
    rows = [
        [
            f"Mask R-CNN on {TITLES[name]}",
            *(percent(run.test[key]) for key in ("ia", "mask_ap")),
            with_interval(run.test, "mask_ap50"),
            percent(run.test["box_ap"]),
            str(published.MASK_RCNN_IA) if name == "paper" else UNKNOWN,
        ]
        for name, run in runs.items()
    ]
    rows += [[method, *[UNKNOWN] * 4, str(ia)] for method, ia in published.CLASSICAL_IA.items()]
    return [markdown(["method", "IA", "mask AP", "mask AP50 (95% interval)", "box AP", "paper's IA"], rows)]


WRITERS = {
    "classifier": classifier_tables,
    "leak": leak_tables,
    "segmenters": lesion_tables,
    "ablation": lesion_tables,
    "organs": organ_tables,
}


def all_tables(out: Path) -> str:
    parts = ["## costs", cost_table(read_json(out / COSTS))] if (out / COSTS).exists() else []
    for name, write in WRITERS.items():
        if runs := finished_runs(out, name):
            parts += [f"## {name}", budget(runs.values()), *write(runs)]
    return "\n\n".join(parts) + "\n"
