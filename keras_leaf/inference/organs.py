"""An organ model's results and scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from keras_leaf.data.outlines.dataset import read_boxed
from keras_leaf.data.outlines.instances import Instance, corners_of, whole_pixels
from keras_leaf.data.outlines.organ_classes import matched_to_finder
from keras_leaf.data.photos import Size, Source, load_photo
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.inference.detection import Organ, detect, fitted_size, padded
from keras_leaf.inference.predictor import Evaluation, Predictor, Result
from keras_leaf.parallel import parallel_map
from keras_leaf.scoring.organs import Objects, organ_metrics

ORGAN_COLUMNS = ["instance", "organ", "score", "x", "y", "width", "height", "area_pixels"]
LEAST_SCORED = 0.03  # average precision needs the weak detections too
COMPARED_DETECTIONS = 3


@dataclass(frozen=True)
class Finding:
    min_score: float | None = None  # None for the card's
    masks: bool = False  # results always have theirs; this asks for instances.json

    def __post_init__(self) -> None:
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"--min-score is {self.min_score}. Give a score from 0 to 1.")


@dataclass(kw_only=True)
class FoundOrgans(Result):
    """`instances` come best first. `size` is the upright photo's width and height."""

    instances: Sequence[Organ] = field(default_factory=list)
    size: Size = (0, 0)

    def rows(self) -> list[dict[str, Any]]:
        photo = {"file": self.file, "status": self.status, "reason": self.reason}
        return [photo | organ_row(organ, number) for number, organ in enumerate(self.instances, 1)] or [photo]


def organ_row(organ: Organ, number: int) -> dict[str, Any]:
    left, top, right, bottom = whole_pixels(organ.box)
    values = number, organ.organ, organ.score, left, top, right - left, bottom - top, organ.area_pixels
    return dict(zip(ORGAN_COLUMNS, values, strict=True))


class OrganModel(Predictor):
    result_type: ClassVar[type[Result]] = FoundOrgans
    report_name = "organs"
    score_name = "box_ap50"
    margin = 0.015
    thresholds = ("min_score",)
    options: Finding = Finding()

    @property
    def columns(self) -> list[str]:
        return ORGAN_COLUMNS

    @property
    def min_score(self) -> float:
        return self.card.thresholds["min_score"] if self.options.min_score is None else self.options.min_score

    def inputs(self, source: Source) -> list[np.ndarray]:
        return [padded(load_photo(source, lambda full: fitted_size(full, self.card.input)).pixels, self.card.input)]

    def infer(self, source: Source) -> FoundOrgans:
        photo = load_photo(source, lambda full: fitted_size(full, self.card.input))
        return self.result(
            *detect(self.runtime, self.card, photo.pixels, (0, 0, *photo.full_size), self.min_score), photo.full_size
        )

    def result(self, organs: list[Organ], full: bool, size: Size) -> FoundOrgans:
        result = FoundOrgans(instances=organs, size=size)
        if not organs:
            result.status, result.reason = "no_leaf", f"nothing was found with a score of {self.min_score:g} or more"
        elif full:
            result.status, result.reason = "uncertain", "the model gives no more instances, so some may be missing"
        return result

    def difference(self, other: Self, inputs: Sequence[np.ndarray]) -> float:
        """Rounding can swap detections of nearly equal score, so each of the best is compared with its nearest."""

        def described(model: OrganModel, image: np.ndarray) -> np.ndarray:
            outputs = model.runtime.outputs(image)
            rows = outputs["masks"].mean(axis=2)
            return np.column_stack([outputs["scores"], outputs["classes"], outputs["boxes"] / max(image.shape), rows])

        gaps = []
        for image in inputs:
            expected, found = described(self, image)[:COMPARED_DETECTIONS], described(other, image)
            gaps += [abs(found - row).max(axis=1).min() for row in expected if row[0] >= expected[0, 0] / 2]
        return float(max(gaps))

    def read_data(self, folder: Path) -> list[Sample]:
        return matched_to_finder(read_boxed(folder), self.card, folder)

    def score(self, samples: Sequence[Sample]) -> Evaluation:
        scorer = self.with_options(min_score=min(LEAST_SCORED, self.min_score))
        names = self.card.label_names

        def both(sample: Sample) -> tuple[Objects, Objects]:
            result = scorer.infer(sample.photo_bytes())
            truth = true_objects(sample.annotation.instances(result.size), names, result.size)
            return truth, found_objects(result, names, with_masks=truth.masks is not None)

        truth, found = zip(*parallel_map(both, samples, "Scoring"), strict=True)
        if not any(len(own.boxes) for own in truth):
            raise InputError(f"{samples[0].path.parent}: these photos have no boxes or outlines. Give labelled ones.")
        metrics, counts = organ_metrics(truth, found, self.min_score, [sample.group for sample in samples], names)
        rows = [
            {"file": sample.file, "true_instances": true, "instances": count, "matched": hits}
            for sample, (true, count, hits) in zip(samples, counts.tolist(), strict=True)
        ]
        return Evaluation(metrics, rows, list(samples))


def true_objects(instances: Sequence[Instance], names: Sequence[str], size: Size) -> Objects:
    """With masks only if every object has one."""
    crowd = np.array([instance.crowd for instance in instances], bool)
    objects = Objects(corners_of(instances), np.array([names.index(own.name) for own in instances], int), crowd=crowd)
    if all(instance.draw or instance.crowd for instance in instances):
        objects.masks = [instance.patch().run_lengths(size) for instance in instances]
    return objects


def found_objects(result: FoundOrgans, names: Sequence[str], with_masks: bool) -> Objects:
    organs = result.instances
    return Objects(
        np.array([organ.box for organ in organs]).reshape(-1, 4),
        np.array([names.index(organ.organ) for organ in organs], int),
        np.array([organ.score for organ in organs]),
        masks=[organ.patch().run_lengths(result.size) for organ in organs] if with_masks else None,
    )


PREDICTOR = OrganModel
