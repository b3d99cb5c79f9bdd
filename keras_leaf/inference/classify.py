"""A classifier's results and scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from keras_leaf.console import some_of
from keras_leaf.data.class_folders import match_classes, read_class_folders
from keras_leaf.data.mirrors import mirrored
from keras_leaf.data.photos import Source, load_photo
from keras_leaf.data.samples import Sample
from keras_leaf.errors import InputError
from keras_leaf.inference.predictor import Evaluation, Predictor, Result
from keras_leaf.parallel import parallel_map
from keras_leaf.scoring.classification import classification_metrics


@dataclass(kw_only=True)
class Classification(Result):
    label: str | None = None
    confidence: float | None = None
    familiarity: float | None = None
    probabilities: dict[str, float] = field(default_factory=dict, repr=False)


class Classifier(Predictor):
    result_type = Classification
    report_name = "classify"
    score_name = "accuracy"
    margin = 0.01
    thresholds = ("min_confidence", "min_familiarity")

    @property
    def columns(self) -> list[str]:
        return ["label", "confidence"]

    def inputs(self, source: Source) -> list[np.ndarray]:
        return [load_photo(source, self.card.input.size).pixels]

    def infer(self, source: Source) -> Classification:
        return self.classify(*self.inputs(source))

    def classify(self, image: np.ndarray) -> Classification:
        """From an input of the model's size."""
        outputs = self.runtime.outputs(image)
        probabilities = dict(zip(self.card.label_names, outputs["probabilities"].tolist(), strict=True))
        label = max(probabilities, key=probabilities.__getitem__)
        result = Classification(label=label, confidence=probabilities[label], probabilities=probabilities)
        result.familiarity = outputs["familiarity"].item()
        if result.familiarity < self.card.thresholds["min_familiarity"]:
            result.status, result.reason = "uncertain", "it is unlike the photos that the model learnt from"
        elif probabilities[label] < (least := self.card.thresholds["min_confidence"]):
            result.status, result.reason = "uncertain", f"the confidence is below {least:g}"
        return result

    def read_data(self, folder: Path) -> list[Sample]:
        samples, names = read_class_folders(folder), self.card.label_names
        found = {sample.label for sample in samples}
        index_of = match_classes(found, names)
        if not index_of:
            unknown = some_of(sorted(found))
            raise InputError(f"{folder}: its classes ({unknown}) are not the model's ({some_of(names)}). Rename them.")
        return [replace(own, label=names[index_of[own.label]]) if own.label in index_of else own for own in samples]

    def can_score(self, sample: Sample) -> bool:
        return sample.label in self.card.label_names

    def score(self, samples: Sequence[Sample]) -> Evaluation:
        def scored(sample: Sample) -> dict[str, object]:
            result = self.classify(mirrored(self.inputs(sample.photo_bytes())[0], sample.mirror))
            row = {column: getattr(result, column) for column in ("status", *self.columns)}
            return {"file": sample.file, "true_label": sample.label, **row}

        rows, names = list(parallel_map(scored, samples, "Scoring")), self.card.label_names
        index_of: dict[object, int] = {name: index for index, name in enumerate(names)}
        truth, predicted = (np.array([index_of[row[key]] for row in rows]) for key in ("true_label", "label"))
        confident = np.array([row["status"] == "ok" for row in rows])
        metrics = classification_metrics(truth, predicted, confident, [sample.group for sample in samples], names)
        return Evaluation(metrics, rows, list(samples))


PREDICTOR = Classifier
