"""What the reports of all tasks share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from PIL import Image

from keras_leaf.card import Card
from keras_leaf.data.outlines.coco_writer import Annotation
from keras_leaf.data.photos import Source
from keras_leaf.inference.predictor import Evaluation, Predictor
from keras_leaf.reports.overlays import LONG_SIDE
from keras_leaf.scoring.metrics import Metrics


@dataclass(frozen=True)
class Verdict:
    """A photo in words."""

    text: str
    findings: Sequence[str] = ()  # what totals count: one for each leaf or photo that is `ok`
    guesses: Sequence[str] = ()  # the same of the uncertain ones
    details: Sequence[str] = ()


class Report(ABC):
    """How one task's results are shown."""

    plots: ClassVar[tuple[str, ...]]  # the files that `plot_evaluation` writes
    feature_layers: ClassVar[dict[str, str]] = {}  # the layers worth picturing, and their captions
    measures: ClassVar[bool] = False  # areas, so that it has a scale, a summary, and masks only when asked
    has_mask = False  # for `mask` to return
    finding_name = "disease"
    long_side = LONG_SIDE  # of an overlay

    def __init__(self, predictor: Predictor) -> None:
        self.predictor = predictor
        self.card: Card = predictor.card

    @abstractmethod
    def table(self, metrics: Metrics) -> str:
        """What `evaluate` and `train` print."""

    @abstractmethod
    def plot_evaluation(self, evaluation: Evaluation, title: str, out: Path) -> None: ...

    @abstractmethod
    def overlay(self, source: Source, result: Any, long_side: int) -> Image.Image: ...

    @abstractmethod
    def verdict(self, result: Any) -> Verdict:
        """For a photo that could be read."""

    def mask(self, result: Any) -> Image.Image | None:
        """What `--masks` writes as a PNG."""
        return None

    def instances(self, result: Any) -> list[Annotation] | None:
        """What `--masks` writes to instances.json."""
        return None

    def notes(self) -> list[str]:
        """What a user should know before reading the results."""
        return []

    def summarise(self, rows: Sequence[dict[str, Any]], group_by: Sequence[str]) -> list[dict[str, Any]]:
        """The rows of summary.csv, if the task has one."""
        return []


def report_for(predictor: Predictor) -> Report:
    return import_module(f"keras_leaf.reports.{predictor.report_name}").REPORT(predictor)
