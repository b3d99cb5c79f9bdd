"""What the predictors of all tasks share."""

import copy
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np

from keras_leaf.card import Card
from keras_leaf.console import say
from keras_leaf.data.photo_files import PhotoInput, find_photos
from keras_leaf.data.photos import Source
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError, UnreadablePhoto
from keras_leaf.inference.runtimes import Runtime
from keras_leaf.parallel import parallel_map
from keras_leaf.scoring.metrics import Metrics

Status = Literal["unreadable", "no_leaf", "uncertain", "ok"]
Photos = PhotoInput | Iterable[PhotoInput]


@dataclass(kw_only=True)
class Result:
    file: str = ""  # empty for an array
    status: Status = "ok"
    reason: str = ""

    def rows(self) -> list[dict[str, Any]]:
        return [vars(self)]


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass
class Evaluation:
    metrics: Metrics
    rows: list[dict[str, Any]]  # each scored photo's prediction beside the truth
    samples: list[Sample]  # in the same order


class Predictor(ABC):
    """A model with its card. A task's subclass turns its output into results, and scores them."""

    result_type: ClassVar[type[Result]]
    report_name: ClassVar[str]  # the module in `reports` that shows its results
    score_name: ClassVar[str]
    margin: ClassVar[float]  # how much of that score an export may lose
    thresholds: ClassVar[tuple[str, ...]]  # that its card must have
    options: Any = NoOptions()

    def __init__(self, card: Card, runtime: Runtime, path: Path) -> None:
        self.card, self.runtime, self.path = card, runtime, path

    @property
    def models(self) -> list[Predictor]:
        """Those whose answers are in its results."""
        return [self]

    def announce(self) -> None:
        for model in self.models:
            say(f"Model: {model.path}" + ("" if model.card.finished else " (from an unfinished run)"))

    def fits_its_card(self) -> bool:
        blank = np.zeros((self.card.input.height, self.card.input.width, 3), np.uint8)
        try:
            outputs = dict(zip(self.card.outputs, self.ordered_outputs(blank), strict=True))
        except Exception:  # each runtime has error types of its own
            return False
        counts = {outputs[name].shape[-1] for name in outputs.keys() & {"probabilities", "logits"}}
        return counts <= {len(self.card.labels)} and set(self.thresholds) <= self.card.thresholds.keys()

    def predict(self, photos: Photos, **options: Any) -> list[Any]:
        """One result for each photo. `photos` are files, folders or RGB arrays: one, or a list."""
        return list(self.stream(photos, **options))

    def stream(self, photos: Photos, **options: Any) -> Iterator[Any]:
        """As `predict`, but yield each result as it is ready."""
        return parallel_map(self.with_options(**options).predict_one, listed(photos), "Predicting")

    def with_options(self, **options: Any) -> Self:
        if unknown := sorted(options.keys() - {field.name for field in fields(self.options)}):
            raise InputError(f"{self.path}: a '{self.card.task}' model has no option '{unknown[0]}'. Leave it out.")
        changed = copy.copy(self)
        changed.options = replace(self.options, **options)
        return changed

    def predict_one(self, source: Source) -> Any:
        try:
            result = self.infer(source)
        except UnreadablePhoto as error:
            result = self.result_type(status="unreadable", reason=str(error))
        result.file = str(source) if isinstance(source, Path) else ""
        return result

    def ordered_outputs(self, image: np.ndarray) -> list[np.ndarray]:
        outputs = self.runtime.outputs(image)
        return [outputs[name] for name in self.card.outputs] if len(outputs) > 1 else [*outputs.values()]

    def difference(self, other: Self, inputs: Sequence[np.ndarray]) -> float:
        """How far another file of this model strays from it, as a share of the largest output."""
        expected, found = (
            np.stack([np.concatenate(list(map(np.ravel, model.ordered_outputs(image)))) for image in inputs])
            for model in (self, other)
        )
        return float(np.abs(found - expected).max() / np.abs(expected).max())

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The columns of results.csv after `file`, `status` and `reason`."""

    @abstractmethod
    def inputs(self, source: Source) -> list[np.ndarray]:
        """What the model is given for a photo."""

    @abstractmethod
    def infer(self, source: Source) -> Result: ...

    @abstractmethod
    def read_data(self, folder: Path) -> list[Sample]:
        """The labelled photos, with their classes under this model's names."""

    def can_score(self, sample: Sample) -> bool:
        """Not if its class is one that the model lacks."""
        return True

    @abstractmethod
    def score(self, samples: Sequence[Sample]) -> Evaluation: ...


def listed(photos: Photos) -> list[Path | np.ndarray]:
    single = isinstance(photos, str | os.PathLike) or (isinstance(photos, np.ndarray) and photos.ndim != 4)
    return find_photos([photos] if single else photos)  # type: ignore[list-item, arg-type]
