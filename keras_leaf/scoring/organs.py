"""An organ model's metrics: COCO's average precision, through pycocotools, and the paper's image pixel accuracy."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from keras_leaf.scoring.confusion import ratio
from keras_leaf.scoring.intervals import bootstrap_interval
from keras_leaf.scoring.metrics import Metrics

MATCH = 0.5
RESAMPLES = 400


@dataclass
class Objects:
    """What is in one photo, or what was found there."""

    boxes: np.ndarray  # corners
    classes: np.ndarray  # from 0
    scores: np.ndarray | None = None
    crowd: np.ndarray | None = None
    masks: Sequence[dict[str, Any]] | None = None  # run lengths


def box_overlaps(first: np.ndarray, second: np.ndarray, crowd: np.ndarray | None = None) -> np.ndarray:
    """The IoU of each pair. Against a crowd, it is the share of the first box that lies inside."""
    if not len(first) or not len(second):
        return np.zeros((len(first), len(second)))
    return coco_mask.iou(_sized(first), _sized(second), [0] * len(second) if crowd is None else crowd.tolist())


def _sized(boxes: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]]).astype(float)


class Comparison:
    """Detections matched to the truth, by "bbox" or by "segm". All count, not only COCO's usual 100 a photo."""

    def __init__(self, truth: Sequence[Objects], found: Sequence[Objects], classes: int, kind: str = "bbox") -> None:
        self.photos = len(truth)
        with redirect_stdout(io.StringIO()):
            self.judge = COCOeval(_as_coco(truth, classes), _as_coco(found, classes), kind)
            settings = self.judge.params
            settings.maxDets = [max(1, *(len(own.boxes) for own in found))]
            settings.areaRng, settings.areaRngLbl = [[0, np.inf]], ["all"]
            self.judge.evaluate()
            self.judge.accumulate()
        matches = [match for match in self.judge.evalImgs if match]
        self.objects = np.zeros((self.photos, classes))
        rows = [np.zeros((0, 4))]
        for match in matches:
            self.objects[match["image_id"], match["category_id"]] = np.sum(match["gtIgnore"] == 0)
            columns = match["dtScores"], match["dtMatches"][0] > 0, match["image_id"], match["category_id"]
            rows.append(np.column_stack(np.broadcast_arrays(*columns))[~match["dtIgnore"][0].astype(bool)])
        table = np.concatenate(rows)
        self.scores, self.right, photo, label = table[np.argsort(-table[:, 0], kind="stable")].T
        self.photo, self.label = photo.astype(int), label.astype(int)

    def precision(self, label: int | None = None) -> dict[str, float | None]:
        """Over IoU 0.5 to 0.95, at 0.5 and at 0.75. None for a class that the truth lacks."""
        table = self.judge.eval["precision"][:, :, slice(None) if label is None else [label]]
        parts = {"ap": table, "ap50": table[0], "ap75": table[5]}
        return {name: float(part[part > -1].mean()) if (part > -1).any() else None for name, part in parts.items()}

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Recall and precision at IoU 0.5 after each detection, best first."""
        hits = self.right.cumsum()
        return hits / max(1, self.objects.sum()), hits / np.arange(1, len(hits) + 1)

    def best_threshold(self) -> float:
        """The least score that gives the best F1, taken halfway to the next detection."""
        if not self.right.any():
            return MATCH
        last = np.argmax(2 * self.right.cumsum() / (np.arange(1, len(self.right) + 1) + self.objects.sum()))
        return round(float(np.append(self.scores, 0)[last : last + 2].mean()), 3)

    def at_threshold(self, least: float) -> dict[str, float | None]:
        kept = self.right[self.scores >= least]
        return {"precision": ratio(kept.sum(), len(kept)), "recall": ratio(kept.sum(), self.objects.sum())}

    def counts(self, least: float) -> np.ndarray:
        """A row for each photo: its true objects, its detections of this score or more, and how many of those match."""
        kept = self.scores >= least
        found, hits = (np.bincount(self.photo[kept], weights, self.photos) for weights in (None, self.right[kept]))
        return np.column_stack([self.objects.sum(axis=1), found, hits]).astype(int)

    def ap50_interval(self, groups: Sequence[str]) -> list[float] | None:
        return bootstrap_interval(None, groups, self._weighted_ap50, RESAMPLES)

    def _weighted_ap50(self, repeats: np.ndarray) -> float | None:
        """As if each photo were there so many times."""
        precisions = []
        for label, total in enumerate(repeats @ self.objects):
            own = (self.label == label) & (repeats[self.photo] > 0)
            weights = repeats[self.photo[own]]
            hits = (self.right[own] * weights).cumsum()
            envelope = np.append(np.maximum.accumulate((hits / weights.cumsum())[::-1])[::-1], 0)
            if total:
                precisions.append(envelope[np.searchsorted(hits / total, self.judge.params.recThrs)].mean())
        return float(np.mean(precisions)) if precisions else None


def organ_metrics(
    truth: Sequence[Objects], found: Sequence[Objects], min_score: float, groups: Sequence[str], names: Sequence[str]
) -> tuple[Metrics, np.ndarray]:
    """With each photo's `Comparison.counts`. Masks are scored only if every true object has one."""
    boxes = Comparison(truth, found, len(names))
    classes: dict[str, dict[str, Any]] = {
        name: {"instances": int(count)} for name, count in zip(names, boxes.objects.sum(axis=0), strict=True)
    }
    metrics = Metrics(photos=len(truth), leaves=len(set(groups)), min_score=min_score, classes=classes)

    def add_precisions(kind: str, comparison: Comparison) -> None:
        for key, value in comparison.precision().items():
            metrics.add(f"{kind}_{key}", f"{kind.title()} {key.upper()}", value)
        metrics[f"{kind}_ap50_interval"] = comparison.ap50_interval(groups)
        for label, name in enumerate(names):
            classes[name] |= {f"{kind}_{key}": value for key, value in comparison.precision(label).items()}

    add_precisions("box", boxes)
    for key, value in boxes.at_threshold(min_score).items():
        metrics.add(key, f"Box {key}", value)
    if all(own.masks is not None for own in truth):
        add_precisions("mask", Comparison(truth, found, len(names), "segm"))
        right, total = np.sum([matched_pixels(*pair, min_score) for pair in zip(truth, found, strict=True)], axis=0)
        metrics.add("ia", "IA", ratio(right, total))
    else:
        metrics.update(dict.fromkeys([*(f"mask_{key}" for key in boxes.precision()), "mask_ap50_interval", "ia"]))
    recall, precision = (values[:: 1 + len(values) // 200].round(4).tolist() for values in boxes.curve())
    metrics["curve"] = {"recall": recall, "precision": precision}
    return metrics, boxes.counts(min_score)


def _as_coco(photos: Sequence[Objects], classes: int) -> COCO:
    annotations: list[dict[str, Any]] = []
    for photo, own in enumerate(photos):
        for place, box in enumerate(_sized(own.boxes).tolist()):
            crowd = own.crowd is not None and bool(own.crowd[place])
            fields = {"image_id": photo, "bbox": box, "area": box[2] * box[3], "iscrowd": crowd}
            fields |= {} if own.scores is None else {"score": float(own.scores[place])}
            fields |= {} if own.masks is None else {"segmentation": own.masks[place]}
            for label in range(classes) if own.classes[place] < 0 else [int(own.classes[place])]:  # a crowd of any
                annotations.append(fields | {"id": len(annotations) + 1, "category_id": label})
    coco = COCO()
    coco.dataset = {
        "images": [{"id": photo, "height": 0, "width": 0} for photo in range(len(photos))],
        "categories": [{"id": label} for label in range(classes)],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco


def matched_pixels(truth: Objects, found: Objects, least_score: float) -> tuple[float, float]:
    """The paper's Pc and Pa, whose ratio is IA.

    Pa counts the pixels of the true objects that a detection's box matches, and Pc those that its mask covers with the
    right class.
    """
    assert truth.masks is not None and found.masks is not None and found.scores is not None
    overlap = box_overlaps(found.boxes, truth.boxes) * (1 if truth.crowd is None else ~truth.crowd)
    right = total = 0.0
    for place in np.argsort(-found.scores):
        if found.scores[place] >= least_score and overlap[place].max(initial=0) >= MATCH:
            match = int(overlap[place].argmax())
            overlap[:, match] = 0
            total += coco_mask.area(truth.masks[match])
            if found.classes[place] == truth.classes[match]:
                right += coco_mask.area(coco_mask.merge([truth.masks[match], found.masks[place]], intersect=True))
    return float(right), float(total)
